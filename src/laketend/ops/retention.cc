#include "laketend/ops/retention.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/ids.h"
#include "laketend/base/runtime.h"
#include "laketend/base/text.h"
#include "laketend/base/units.h"
#include "laketend/buffer/reclaim.h"
#include "laketend/ops/retention_aliases.h"
#include "laketend/ops/retention_plan.h"
#include "laketend/ops/retention_rules.h"
#include "laketend/storage/location.h"
#include "laketend/table/background_listing.h"
#include "laketend/table/lease.h"
#include "laketend/table/state.h"

namespace laketend::ops {
namespace {

constexpr int kDropAttempts = 8;
constexpr Duration kFirstBackoff{50};
constexpr size_t kFilesPerRemoval = 1000;
constexpr size_t kRemovalsAtOnce = 8;  // a disk, too, makes each removal wait

using Files = std::vector<DeletionRecord::File>;

int64_t count_metadata_files(Table& table) {
  int64_t count = 0;
  table.store().list(table.retention().metadata_folder(), {.recursive = true},
                     [&](const Entry&) { ++count; });
  return count;
}

// Hadoop writes one beside each file on a disk. It goes with its file, uncounted.
std::string checksum_of(const std::string& location) {
  return fmt::format("{}/.{}.crc", parent_of(location), name_of(location));
}

void count_deleted(const Files& files, RetentionResult& result) {
  for (const DeletionRecord::File& file : files) {
    ++result.files_deleted;
    result.bytes_freed += file.size;
    if (file.orphan) ++result.orphans_deleted;
  }
}

// One run: list, plan, and only if there is work, take the lease, commit the drop and delete.
class Run {
 public:
  Run(Table& table, const RetentionOptions& options) : table_(&table), options_(&options) {}

  RetentionResult perform() {
    std::optional<BackgroundListing> listing;
    if (!options_->if_policy) listing.emplace(*table_);
    gate_warnings_ = admit(*table_, Operation::kRetention);
    const int64_t metadata_files = options_->report ? count_metadata_files(*table_) : -1;
    if (!is_skipped()) trace_beside(listing ? *listing : listing.emplace(*table_));
    update_plan();
    if (options_->dry_run) {
      count_deleted(plan_.files, plan_.result);
      for (const auto& file : plan_.files) plan_.result.files.push_back(location_of(file));
    } else if (has_work()) {
      execute();
    }
    if (basis_) reclaim_log();

    RetentionResult result = std::move(plan_.result);
    result.dry_run = options_->dry_run;
    result.warnings.insert(result.warnings.begin(), gate_warnings_.begin(), gate_warnings_.end());
    result.version_after = table_->head_version();
    result.metadata_files_before = metadata_files;
    result.metadata_files_after = options_->report ? count_metadata_files(*table_) : -1;
    result.log_after = table_->retention().log_length();
    return result;
  }

 private:
  struct Traced {
    std::vector<Version> history;
    FileUses uses;
  };

  std::string location_of(const DeletionRecord::File& file) const {
    return join_location(table_->location(), file.path);
  }

  // No version reaches the write-ahead log, which has a rule of its own.
  void reclaim_log() {
    std::vector<std::string>& files = plan_.result.files;
    const ptrdiff_t sorted = std::ssize(files);
    for (Entry& file : buffer::reclaim_log(*table_, options_->dry_run)) {
      ++plan_.result.files_deleted;
      plan_.result.bytes_freed += file.size;
      if (options_->dry_run) files.push_back(std::move(file.location));
    }
    if (std::ssize(files) > sorted) std::ranges::sort(files);
  }

  bool is_skipped() { return options_->if_policy && !table_->retention().policy().age; }

  bool has_work() {
    return basis_ &&
           (!plan_.files.empty() || basis_->unfinished || table_->retention().needs_drop(plan_.drop));
  }

  void refresh() {
    table_->runtime().check_cancelled();
    table_->refresh();
    admit(*table_, Operation::kRetention);
  }

  // The trace runs beside the listing, on the bet that no writer commits before the listing ends.
  void trace_beside(BackgroundListing& listing) {
    Traced traced{.history = table_->history()};
    table_->retention().trace(traced.history, traced.uses);
    traced_ = std::move(traced);
    listing_ = listing.get();
  }

  FileUses take_trace(const std::vector<Version>& history) {
    std::optional<Traced> early = std::exchange(traced_, std::nullopt);
    if (early && early->uses.unreadable.empty() && is_same_history(early->history, history))
      return std::move(early->uses);
    early.reset();
    FileUses uses;
    table_->retention().trace(history, uses);
    return uses;
  }

  // Catches up with other writers, and plans unless the plan in hand is still good.
  void update_plan() {
    if (listing_) refresh();
    if (!listing_ || is_skipped()) {
      basis_.reset();
      plan_ = {};
      plan_.result.skipped = "the table sets no " + table_->retention().policy().age_property;
      plan_.result.snapshots_before = plan_.result.snapshots_after = std::ssize(table_->history());
    } else if (RetentionBasis basis = read_retention_basis(*table_, *options_); basis != basis_) {
      plan_ = plan_retention(*table_, *options_, basis, take_trace(basis.history), *listing_);
      basis_ = std::move(basis);
    }
    plan_.result.version_before = table_->head_version();
  }

  void execute() {
    Lease lease(*table_, preset_name(options_->preset));
    for (int attempt = 1;; ++attempt) {
      update_plan();
      if (!has_work()) return;
      lease.confirm();
      declare_intent();
      const std::string rejection = drop();
      if (rejection.empty()) break;
      if (attempt == kDropAttempts) {
        fail(ErrorKind::kConflict, "nothing expired, as other writers kept changing {}: {}; run it again",
             table_->name(), rejection);
      }
      const Duration backoff = kFirstBackoff * (1 << std::min(attempt, 5));
      table_->runtime().clock().sleep(Duration(random_bits() % static_cast<uint64_t>(backoff.count())));
    }
    const Files deleted = delete_files(lease);
    count_deleted(deleted, plan_.result);
    if (!deleted.empty()) plan_.result.record = write_deletion_record(*table_, record_of(deleted));
    if (intent_is_stored_) clear_deletion_intent(*table_);
  }

  DeletionRecord record_of(const Files& files) const {
    return {std::string(preset_name(options_->preset)), table_->runtime().clock().now(), files};
  }

  void declare_intent() {
    if (const auto& unfinished = basis_->unfinished; unfinished && !plan_.already_deleted.empty()) {
      write_deletion_record(*table_, {unfinished->operation, unfinished->time, plan_.already_deleted});
    }
    intent_is_stored_ = basis_->unfinished || !plan_.files.empty();
    if (intent_is_stored_) write_deletion_intent(*table_, record_of(plan_.files));
  }

  // Returns why the commit was rejected, or nothing.
  std::string drop() {
    if (!table_->retention().needs_drop(plan_.drop)) return {};
    const DropOutcome outcome = table_->retention().drop(plan_.drop);
    if (outcome.commit.status == CommitStatus::kUnknown) {
      fail(ErrorKind::kOutcomeUnknown,
           "cannot tell whether the expiry of {} was committed, so no file was deleted: {}; run it again",
           table_->name(), outcome.commit.reason);
    }
    if (outcome.commit.status == CommitStatus::kRejected) {
      return outcome.commit.reason.empty() ? "the commit was rejected" : outcome.commit.reason;
    }
    RetentionResult& result = plan_.result;
    result.warnings.insert(result.warnings.end(), outcome.commit.warnings.begin(),
                           outcome.commit.warnings.end());
    result.files_deleted += outcome.files_deleted;
    result.bytes_freed += outcome.bytes_freed;
    if (!outcome.keep_files.empty()) {
      result.warnings.push_back("no data file was deleted: " + outcome.keep_files);
      plan_.files.clear();
    }
    return {};
  }

  // Other programs do not take the lease. Spares what the versions that they have added since reach.
  void spare_revived(Files& pending) {
    refresh();
    const std::unordered_set<VersionId> accounted(plan_.accounted.begin(), plan_.accounted.end());
    std::vector<Version> added = table_->history();
    std::erase_if(added, [&](const Version& version) { return accounted.contains(version.id); });
    if (added.empty()) return;

    FileUses uses;
    table_->retention().trace(added, uses);
    if (!uses.unreadable.empty()) {
      fail(ErrorKind::kRefused, "deletion stopped, as a new version of {} cannot be read: {}", table_->name(),
           uses.unreadable.front().reason);
    }
    Aliases aliases(table_->location());
    for (const auto& [location, use] : uses.files) {
      if (!use.versions.empty()) aliases.add_file(location);
    }
    const size_t spared =
        std::erase_if(pending, [&](const auto& file) { return aliases.may_cover(location_of(file)); });
    if (spared > 0) {
      plan_.result.warnings.push_back(
          fmt::format("kept {} that another writer has just brought back into use",
                      count_of(static_cast<int64_t>(spared), "file")));
    }
    for (const Version& version : added) plan_.accounted.push_back(version.id);
  }

  void find_checksums() {
    if (!listing_) return;
    for (const Entry& entry : listing_->files) {
      if (entry.location.ends_with(".crc")) checksums_.insert(entry.location);
    }
  }

  Files delete_files(Lease& lease) {
    Runtime& runtime = table_->runtime();
    Files pending = std::move(plan_.files);
    Files deleted;
    find_checksums();
    std::vector<RemoveFailure> failures;
    for (bool first = true; !pending.empty(); first = false) {
      if (lease.confirm() || first) {
        spare_revived(pending);
        lease.confirm();
      }
      runtime.check_cancelled();
      const size_t count = std::min(pending.size(), kRemovalsAtOnce * kFilesPerRemoval);
      remove(std::span(pending).last(count), failures);
      std::ranges::move(std::span(pending).last(count), std::back_inserter(deleted));
      pending.resize(pending.size() - count);
      runtime.report_progress("deleting", deleted.size(), deleted.size() + pending.size());
    }
    // The intent stays, so the next run records what did go and tries the rest again.
    if (!failures.empty()) {
      fail(ErrorKind::kFailed, "{} of {} could not be deleted, among them {}: {}; fix that and run it again",
           failures.size(), count_of(std::ssize(deleted), "file"), failures[0].location, failures[0].reason);
    }
    std::ranges::sort(deleted, {}, &DeletionRecord::File::path);
    return deleted;
  }

  void remove(std::span<const DeletionRecord::File> files, std::vector<RemoveFailure>& failures) const {
    std::mutex mutex;
    for_each_concurrently(
        (files.size() + kFilesPerRemoval - 1) / kFilesPerRemoval, kRemovalsAtOnce, [&](size_t batch) {
          const size_t begin = batch * kFilesPerRemoval;
          std::vector<std::string> locations;
          for (const auto& file : files.subspan(begin, std::min(kFilesPerRemoval, files.size() - begin))) {
            if (std::string checksum = checksum_of(location_of(file)); checksums_.contains(checksum)) {
              locations.push_back(std::move(checksum));
            }
            locations.push_back(location_of(file));
          }
          std::vector<RemoveFailure> failed = table_->store().remove(locations);
          const std::scoped_lock lock(mutex);
          std::ranges::move(failed, std::back_inserter(failures));
        });
  }

  Table* table_;
  const RetentionOptions* options_;
  std::vector<std::string> gate_warnings_;
  std::optional<Listing> listing_;
  std::optional<Traced> traced_;
  std::optional<RetentionBasis> basis_;  // of `plan_`; none if the table is skipped
  RetentionPlan plan_;
  std::unordered_set<std::string_view> checksums_;  // in the listing
  bool intent_is_stored_ = false;
};

}  // namespace

std::string_view preset_name(RetentionPreset preset) {
  if (preset == RetentionPreset::kVacuum) return "vacuum";
  return preset == RetentionPreset::kExpire ? "expire" : "cleanup";
}

RetentionResult apply_retention(Table& table, const RetentionOptions& options) {
  if (options.retain_from.empty() != options.retain_query.empty()) {
    fail(ErrorKind::kUsage, "--retain-from and --retain-query go together");
  }
  // A malformed request fails before the table is listed.
  apply_preset(options, {});
  return Run(table, options).perform();
}

bool has_retention_policy(Table& table) {
  const TablePolicy policy = table.retention().policy();
  return policy.age || policy.count;
}

std::vector<VersionId> parse_version_list(std::string_view text) {
  std::vector<VersionId> versions;
  if (trim(text).empty()) return versions;
  for (const std::string_view item : split(text, ',')) {
    const std::optional<int64_t> version = parse_integer(trim(item));
    if (!version) fail(ErrorKind::kUsage, "'{}' is not a version; give numbers, such as 41,42", trim(item));
    versions.push_back(*version);
  }
  return versions;
}

}  // namespace laketend::ops
