#include "laketend/ops/get.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include <arrow/record_batch.h>

#include "laketend/base/error.h"
#include "laketend/buffer/keys.h"
#include "laketend/buffer/merge.h"
#include "laketend/parquet/arrow_types.h"
#include "laketend/table/availability.h"
#include "laketend/table/state.h"

namespace laketend::ops {
namespace {

// The values that one column may have.
struct Choice {
  std::vector<Value> values;
  buffer::KeySet keys;
  bool takes_null = false;

  void add(const Field& field, Value value) {
    takes_null |= is_null(value);
    if (!is_null(value)) keys.insert(buffer::Keys({parquet::repeat_value(field, value, 1)}), 0);
    values.push_back(std::move(value));
  }

  void narrow(const std::shared_ptr<arrow::Array>& column, std::vector<bool>& matches) const {
    const buffer::Keys found({column});
    for (int64_t row = 0; row < found.size(); ++row) {
      if (found.has_null(row) ? !takes_null : !keys.find(found, row)) matches[row] = false;
    }
  }
};

class Lookup {
 public:
  Lookup(Table& table, const Snapshot& snapshot, const std::vector<std::string>& where)
      : table_(table), snapshot_(snapshot) {
    for (const std::string& text : where) {
      auto [column, value] = input::parse_condition(snapshot.schema.fields, text);
      const Field& field = snapshot.schema.fields[column];
      if (field.type == Type::kVoid)
        fail(ErrorKind::kUsage, "column {} is void, and always null", field.name);
      choices_[column].add(field, std::move(value));
    }
    for (const auto& [column, choice] : choices_) {
      search_.columns.push_back(column);
      buffer::ValueSet& values = search_.values.emplace_back();
      for (const Value& value : choice.values) values.add(value);
      values.sort();
    }
  }

  // The positions of the live rows that match, by file.
  std::map<size_t, parquet::RowSet> find_in_files(GetResult& result) const {
    const std::vector<buffer::Candidate> files = candidates(result.warnings);
    result.files_read = std::ssize(files);
    std::map<size_t, parquet::RowSet> found;
    std::mutex mutex;
    buffer::search_files(table_, snapshot_, files, search_, [&](const buffer::FileBatch& batch) {
      std::vector<bool> matches(batch.rows.num_rows(), true);
      for (int i = 0; const Choice& choice : std::views::values(choices_))
        choice.narrow(batch.rows.column(i++), matches);
      std::vector<uint64_t> positions;
      for (int64_t row = 0; row < std::ssize(matches); ++row) {
        if (matches[row] && !batch.is_deleted(row)) positions.push_back(batch.first_row + row);
      }
      if (positions.empty()) return;
      const std::scoped_lock lock(mutex);
      found[batch.file] = found[batch.file].united_with(parquet::RowSet::of(positions));
    });
    return found;
  }

  // Of rows in the table's schema, judged by the `columns` alone, or by all if there are none.
  std::vector<bool> matches(const arrow::RecordBatch& rows, std::span<const size_t> columns = {}) const {
    std::vector<bool> result(rows.num_rows(), true);
    for (const auto& [column, choice] : choices_) {
      if (columns.empty() || std::ranges::contains(columns, column))
        choice.narrow(rows.column(static_cast<int>(column)), result);
    }
    return result;
  }

 private:
  std::vector<buffer::Candidate> candidates(std::vector<std::string>& warnings) const {
    auto files = std::ranges::to<std::vector>(std::views::iota(size_t{0}, snapshot_.files.size()));
    if (KeyedTable* const keyed = as_keyed(table_)) {
      const auto ranges = keyed->value_ranges(snapshot_, search_.columns);
      std::erase_if(files, [&](size_t file) { return !search_.may_match(ranges[file]); });
    }
    std::vector<input::Condition> conditions;
    for (const auto& [column, choice] : choices_) {
      for (const Value& value : choice.values) conditions.push_back({column, value});
    }
    return buffer::prune_by_indexes(table_, snapshot_, conditions, files, warnings);
  }

  Table& table_;
  const Snapshot& snapshot_;
  std::map<size_t, Choice> choices_;
  buffer::ColumnSearch search_;
};

parquet::RowSet without(const parquet::RowSet& rows, const parquet::RowSet& unwanted) {
  std::vector<uint64_t> positions = rows.positions(0, INT64_MAX);
  std::erase_if(positions, [&](uint64_t position) { return unwanted.count(position, position + 1) > 0; });
  return parquet::RowSet::of(positions);
}

}  // namespace

GetResult get(Table& table, const GetOptions& options) {
  if (options.where.empty())
    fail(ErrorKind::kUsage, "say which rows with --where COLUMN=VALUE; `scan` gives all");
  GetResult result;
  result.warnings = admit(table, Operation::kRead);
  std::optional<buffer::PendingWrites> pending =
      options.version ? std::nullopt : buffer::pending_writes_to_read(table, result.warnings);
  if (options.version) require_readable(table, *options.version);
  const auto snapshot = options.version ? table.snapshot(*options.version) : table.head();
  result.version_before = result.version_after = snapshot->version;
  if (snapshot->native_files() != nullptr)
    fail(ErrorKind::kRefused, "get reads tables of Parquet files; use scan for a {} table", table.format());

  const Lookup lookup(table, *snapshot, options.where);
  std::map<size_t, parquet::RowSet> found = lookup.find_in_files(result);
  buffer::Merge merge;
  if (pending) {
    const std::vector<size_t>& key = pending->definition().key;
    merge = buffer::merge_pending(*pending, *snapshot,
                                  {.files = std::ranges::to<std::vector>(std::views::keys(found)),
                                   .entries = [&](const auto& rows) { return lookup.matches(rows, key); }});
    for (const auto& [file, replaced] : merge.files) found[file] = without(found[file], replaced.all());
  }

  const auto encoder = make_scan_encoder(options.format, *snapshot, options.sink);
  const BatchSink emit = [&](const std::shared_ptr<arrow::RecordBatch>& rows) {
    result.rows += rows->num_rows();
    encoder->prepare(rows).write();
  };
  for (const auto& [file, positions] : found) buffer::read_positions(table, *snapshot, file, positions, emit);
  if (pending) {
    buffer::read_newest_upserts(*pending, merge, [&](const std::shared_ptr<arrow::RecordBatch>& rows) {
      const std::vector<bool> matches = lookup.matches(*rows);
      std::vector<int64_t> positions;
      for (int64_t row = 0; row < std::ssize(matches); ++row) {
        if (matches[row]) positions.push_back(row);
      }
      if (!positions.empty()) emit(buffer::take_rows(rows, std::move(positions)));
    });
  }
  encoder->finish();
  return result;
}

}  // namespace laketend::ops
