#include "laketend/ops/trace/trace.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "laketend/base/damaged_file.h"
#include "laketend/base/runtime.h"
#include "laketend/base/text.h"
#include "laketend/base/units.h"
#include "laketend/input/input.h"
#include "laketend/ops/trace/keepers.h"
#include "laketend/ops/trace/own_state.h"
#include "laketend/storage/location.h"
#include "laketend/storage/object_versions.h"
#include "laketend/table/retention/retention.h"
#include "laketend/table/state/state.h"

namespace laketend::ops {
namespace {

constexpr uint64_t kMemoryToSearch = 64 * kMiB;
constexpr uint64_t kLargestUnknownFile = 16 * kMiB;

// A dropped column is known by the newest version that has it.
std::vector<Field> columns_with(Table& table, const Snapshot& head, std::span<const Version> history,
                                std::string_view condition) {
  const std::string_view name = trim(condition.substr(0, condition.find('=')));
  const auto has_it = [&](const Snapshot& snapshot) {
    return std::ranges::any_of(snapshot.schema.fields,
                               [&](const Field& field) { return equals_ignoring_case(field.name, name); });
  };
  if (has_it(head)) return head.schema.fields;
  for (const Version& version : history | std::views::reverse) {
    table.runtime().check_cancelled();
    std::shared_ptr<const Snapshot> older;
    if (version.rebuildable) damage_found_by([&] { older = table.snapshot(version.id); });
    if (older && has_it(*older)) return older->schema.fields;
  }
  return head.schema.fields;
}

SoughtValues parse_sought(Table& table, const Snapshot& head, std::span<const Version> history,
                          const TraceOptions& options) {
  const std::vector<Field> fields = columns_with(table, head, history, options.where.front());
  std::optional<size_t> column;
  std::vector<Value> values;
  for (const std::string& text : options.where) {
    input::Condition condition = input::parse_condition(fields, text);
    if (column.value_or(condition.column) != condition.column)
      fail(ErrorKind::kUsage,
           "trace follows one column, since files and statistics can hold one without the others; run it for "
           "each");
    if (is_null(condition.value)) fail(ErrorKind::kUsage, "null is no value to trace");
    // A stray space would make a row that is still there look erased.
    const auto* const word = std::get_if<std::string>(&condition.value);
    if (word != nullptr && fields[condition.column].type == Type::kString && trim(*word) != *word &&
        text.ends_with("=" + *word))
      fail(ErrorKind::kUsage,
           "the value '{}' starts or ends with a space; remove it, or put the value in quotes", *word);
    column = condition.column;
    values.push_back(std::move(condition.value));
  }
  return {fields[column.value()], std::move(values), head.schema.fields};
}

class Tracer {
 public:
  Tracer(Table& table, const TraceOptions& options, TraceResult& result)
      : table_(table),
        store_(table.store()),
        result_(result),
        found_(assess_versions(table)),
        head_(table.head()),
        sought_(parse_sought(table, *head_, found_.history, options)) {}

  void run() {
    result_.version_before = result_.version_after = head_->version;
    // Our own state comes second, since an index holds what its data file does.
    std::vector<Entry> files = list_files();
    const std::string state = join_location(table_.location(), kStateFolder);
    const auto own = std::ranges::stable_partition(
        files, [&](const Entry& file) { return !relative_to(state, file.location); });
    const std::unique_ptr<ValueFinder> format = table_.value_finder();
    search({files.begin(), own.begin()}, {format.get()});
    note_partitions_of_head();
    std::set<std::string> holders;
    for (const auto& [location, sighted] : sighted_) holders.insert(location);
    const OwnStateFinder own_state(table_, sought_, holders);
    search(own, {format.get(), &own_state});
    note_former_objects();
    explain();
  }

 private:
  // On a disk, a partition's folder outlives its files, and its name holds the value.
  std::vector<Entry> list_table() {
    std::mutex mutex;
    std::set<std::string> named_folders;
    const auto note_folder = [&](std::string_view folder) {
      const std::scoped_lock lock(mutex);
      if (sought_.names_folder_of(name_of(folder))) named_folders.emplace(folder);
      return true;
    };
    std::vector<Entry> files =
        store_.list_sorted(table_.location(), {.recursive = true, .enter = note_folder});
    for (const std::string& folder : named_folders) {
      const auto first = std::ranges::lower_bound(files, folder + "/", {}, &Entry::location);
      if (first == files.end() || !relative_to(folder, first->location))
        result_.places.push_back(
            {folder, "folder name", 0, "retention, which deletes no folder", "removing it"});
    }
    return files;
  }

  std::vector<Entry> list_files() {
    std::vector<Entry> files;
    std::set<std::string> listed;
    const auto add_by_name = [&](const std::string& location) {
      const std::optional<Entry> entry = store_.stat(location);
      if (entry && entry->kind == EntryKind::kFile)
        files.push_back({location, entry->kind, entry->size, entry->modified});
      if (entry && entry->kind != EntryKind::kFile)
        result_.unsearched.push_back({location, "it is a link to a folder"});
    };
    for (Entry& entry : list_table()) {
      listed.insert(entry.location);
      entry.kind == EntryKind::kLink ? add_by_name(entry.location) : files.push_back(std::move(entry));
    }
    std::set<std::string> foreign_folders;
    for (const auto& [location, use] : found_.uses.files) {
      if (listed.contains(location) || relative_to(table_.location(), location)) continue;
      add_by_name(location);
      foreign_folders.emplace(parent_of(location));
    }
    // No version need name a file there that is in the trash, or that another engine's expiry left behind.
    for (const std::string& folder : table_.retention().declared_folders()) {
      const auto is_within = [&](const std::string& known) {
        return known == folder || relative_to(folder, known).has_value();
      };
      if (folder != table_.location() && !relative_to(table_.location(), folder) &&
          std::ranges::none_of(foreign_folders, is_within))
        foreign_folders.insert(folder);
    }
    for (const std::string& folder : foreign_folders) {
      result_.unsearched.push_back(
          {folder,
           "it is outside the table's location, so only its files that a version names were searched"});
    }
    for (const FileUses::Unreadable& metadata : found_.uses.unreadable)
      result_.unsearched.push_back(
          {table_.location(), "not all files of its versions are known: " + metadata.reason});
    return files;
  }

  Sighting search_unknown(const Entry& file, std::string_view start) const {
    // Hadoop's checksums.
    if (start.starts_with(std::string_view("crc\0", 4)) && file.location.ends_with(".crc")) return {};
    if (file.size <= kLargestUnknownFile) {
      const std::string bytes = store_.read(file.location);
      const bool is_text = is_valid_utf8(bytes) && !bytes.contains('\0');
      // A hint to the newest metadata is one number, which is no row's.
      if (is_text && name_of(file.location) == "version-hint.text") return {};
      if (sought_.is_plainly_in(bytes) || (is_text && sought_.is_word_in(bytes))) return {"text"};
      if (is_text) return {};
    }
    fail(ErrorKind::kRefused, "laketend does not know its format");
  }

  Sighting search_file(const Entry& file, std::initializer_list<const ValueFinder*> finders) const {
    std::string start(std::min<uint64_t>(file.size, 4), '\0');
    if (start.empty()) return {};
    store_.open(file.location)->read(0, start);
    for (const ValueFinder* finder : finders) {
      if (auto sighting = finder->search(file, start, sought_)) return *std::move(sighting);
    }
    return search_unknown(file, start);
  }

  void search(std::span<const Entry> files, std::initializer_list<const ValueFinder*> finders) {
    Runtime& runtime = table_.runtime();
    std::mutex mutex;
    const size_t width = std::max(runtime.pool().size(), store_.concurrency(table_.location()));
    for_each_concurrently(files.size(), width, [&](size_t i) {
      const Entry& file = files[i];
      const auto reservation = runtime.memory().reserve(std::min(kMemoryToSearch, 8 * file.size));
      runtime.check_cancelled();
      Sighting sighting;
      std::string problem;
      try {
        try {
          sighting = search_file(file, finders);
        } catch (const std::exception&) {
          rethrow_with_context("it cannot be read");
        }
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kInterrupted) throw;
        problem = error.what();
      }
      const auto path = relative_to(table_.location(), file.location);
      if (sighting.kind.empty() && sought_.names_folder_of(path.value_or(file.location)))
        sighting.kind = kRowsKind;
      const std::scoped_lock lock(mutex);
      if (!problem.empty()) result_.unsearched.push_back({file.location, std::move(problem)});
      if (!sighting.kind.empty()) sighted_.emplace(file.location, std::pair(file, std::move(sighting)));
      runtime.report_progress("searching", ++result_.files_searched, files.size());
    });
  }

  // Their rows have the value although the file need not store it.
  void note_partitions_of_head() {
    const auto has_value = [&](const Partition::Key& key) {
      return key.field.name == sought_.field().name && sought_.has(key.value);
    };
    for (const DataFile& file : head_->files) {
      if (std::ranges::any_of(head_->partitions[file.partition].keys, has_value) ||
          sought_.has(sought_.field().initial_default))
        sighted_.try_emplace(file.location, Entry{file.location}, Sighting{std::string(kRowsKind)});
    }
  }

  void note_former_objects() {
    try {
      const int64_t count = std::ssize(object_versions(store_).list_former(table_.location()));
      if (count == 0) return;
      result_.unsearched.push_back(
          {table_.location(),
           fmt::format("its bucket keeps {} of deleted or overwritten files, which a lifecycle rule removes",
                       count_of(count, "earlier version"))});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      result_.unsearched.push_back(
          {table_.location(),
           fmt::format("cannot tell whether its bucket keeps deleted files: {}", error.what())});
    }
  }

  // Of each of the head's files with rows that hold a value, how many such rows a read returns.
  std::map<std::string, int64_t> count_live_rows() {
    std::map<std::string, int64_t> counts;
    const auto column = std::ranges::find(head_->schema.fields, sought_.field().name, &Field::name);
    if (column == head_->schema.fields.end()) return counts;
    const std::vector<std::string> column_files = head_->column_files();
    const bool is_in_column_file =
        std::ranges::any_of(column_files, [&](const auto& file) { return sighted_.contains(file); });
    for (size_t i = 0; i < head_->files.size(); ++i) {
      const std::string& location = head_->files[i].location;
      if (!sighted_.contains(location) && !is_in_column_file) continue;
      const auto problem = damage_found_by([&] {
        head_->rows(store_, {&i, 1}).at(0)([&](const std::shared_ptr<arrow::RecordBatch>& batch) {
          table_.runtime().check_cancelled();
          const int64_t rows =
              sought_.count_in(batch->column(static_cast<int>(column - head_->schema.fields.begin())));
          if (rows > 0) counts[location] += rows;
        });
      });
      if (problem) result_.unsearched.push_back({location, "its live rows cannot be told: " + *problem});
    }
    return counts;
  }

  void explain() {
    const Keepers keepers(table_, found_);
    for (const auto& [location, rows] : count_live_rows()) {
      result_.places.push_back({location, "live rows", rows, "the newest version",
                                "deleting the rows, then `optimize --purge` and `vacuum`"});
      const auto sighted = sighted_.find(location);
      if (sighted != sighted_.end() && (sighted->second.second.rows -= rows) <= 0) sighted_.erase(sighted);
    }
    for (const auto& [location, sighted] : sighted_) {
      const auto& [file, sighting] = sighted;
      TraceResult::Place place{location,         sighting.kind,   sighting.rows,
                               sighting.kept_by, sighting.remedy, sighting.from};
      if (place.kept_by.empty()) keepers.explain(file, place);
      result_.places.push_back(std::move(place));
    }
    std::ranges::stable_sort(result_.unsearched, {}, &TraceResult::Unsearched::file);
  }

  Table& table_;
  Store& store_;
  TraceResult& result_;
  Availability found_;
  std::shared_ptr<const Snapshot> head_;
  SoughtValues sought_;
  std::map<std::string, std::pair<Entry, Sighting>> sighted_;
};

}  // namespace

TraceResult trace(Table& table, const TraceOptions& options) {
  if (options.where.empty()) fail(ErrorKind::kUsage, "say which value with --where COLUMN=VALUE");
  TraceResult result;
  result.warnings = admit(table, Operation::kRead);
  require_known_state(table);
  table.require_current_head();
  Tracer(table, options, result).run();
  // A rewrite can move the value into a file that was written after the listing.
  table.refresh();
  if (table.head_version() != result.version_before && result.places.empty())
    result.unsearched.push_back(
        {table.location(), "another writer committed during the search; run it again"});
  if (!result.places.empty()) {
    result.failure = Error(ErrorKind::kFailed, fmt::format("the value is still in {}",
                                                           count_of(std::ssize(result.places), "place")));
  } else if (!result.unsearched.empty()) {
    result.failure =
        Error(ErrorKind::kFailed, fmt::format("the value was not found, but {} could not be searched",
                                              count_of(std::ssize(result.unsearched), "place")));
  }
  return result;
}

}  // namespace laketend::ops
