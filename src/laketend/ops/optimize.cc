#include "laketend/ops/optimize.h"

#include <algorithm>

#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/runtime.h"
#include "laketend/base/text.h"
#include "laketend/base/units.h"
#include "laketend/base/value.h"
#include "laketend/ops/optimize_run.h"
#include "laketend/table/state.h"
#include "laketend/table/table.h"

namespace laketend::ops {
namespace {

constexpr int kMaxPlans = 4;

std::string label_of(const Partition& partition) {
  std::vector<std::string> parts;
  for (const auto& [field, value] : partition.keys)
    parts.push_back(field.name + "=" + format_value(field, value));
  return join(parts, "/");
}

void warn(OptimizeResult& result, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (!std::ranges::contains(result.warnings, warning)) result.warnings.push_back(warning);
  }
}

// The plan that a run starts from, whether or not it is carried out.
void describe(const OptimizePlan& plan, OptimizeResult& result) {
  const Snapshot& snapshot = *plan.snapshot;
  result.version_before = result.version_after = snapshot.version;
  result.method = "bin-pack";
  if (plan.clustering) result.method = plan.clustering->method == ClusterMethod::kZOrder ? "z-order" : "sort";
  result.target_size = plan.target_size;
  result.files_before = std::ssize(snapshot.files);
  result.bytes_before = 0;
  for (const DataFile& file : snapshot.files) result.bytes_before += file.size;
  result.plan.clear();
  for (const OptimizePlan::Task& task : plan.tasks) {
    result.plan.push_back(
        {label_of(snapshot.partitions[task.partition]), std::ssize(task.files), task.bytes});
  }
}

void estimate(const OptimizePlan& plan, OptimizeResult& result) {
  for (const OptimizePlan::Task& task : plan.tasks) {
    uint64_t live_bytes = 0;
    for (const size_t index : task.files) {
      const DataFile& file = plan.snapshot->files[index];
      const int64_t rows = std::max<int64_t>(file.rows.value_or(0), file.deleted_rows);
      live_bytes +=
          rows > 0 ? static_cast<uint64_t>(Int128{file.size} * (rows - file.deleted_rows) / rows) : file.size;
      result.rows_rewritten += rows - file.deleted_rows;
    }
    result.files_removed += std::ssize(task.files);
    result.bytes_removed += task.bytes;
    const auto files = static_cast<int64_t>((live_bytes + plan.target_size - 1) / plan.target_size);
    result.files_added += plan.snapshot->native_files() != nullptr ? std::min<int64_t>(files, 1) : files;
    result.bytes_added += live_bytes;
  }
}

void count(const Snapshot& snapshot, const Replacement& group, OptimizeResult& result) {
  result.files_removed += std::ssize(group.inputs);
  for (const size_t input : group.inputs) result.bytes_removed += snapshot.files[input].size;
  result.files_added += std::ssize(group.outputs);
  for (const parquet::OutputFile& output : group.outputs) {
    result.bytes_added += output.size;
    result.rows_rewritten += output.rows;
  }
}

// Outputs are removed only where they are certainly not in the table.
CommitOutcome commit(Table& table, const RewriteEdit& edit) {
  CommitOutcome outcome;
  try {
    table.runtime().check_cancelled();
    outcome = table.commit_rewrite(edit);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) discard_outputs(table.store(), edit.groups);
    throw;
  }
  if (outcome.status == CommitStatus::kUnknown) {
    fail(ErrorKind::kOutcomeUnknown,
         "cannot tell whether the commit landed: {}; its files were kept, and running optimize again is safe",
         outcome.reason);
  }
  std::vector<Replacement> abandoned;
  for (const size_t group : outcome.abandoned) abandoned.push_back(edit.groups[group]);
  discard_outputs(table.store(), outcome.status == CommitStatus::kRejected ? edit.groups : abandoned);
  return outcome;
}

void record(const RewriteEdit& edit, const CommitOutcome& outcome, OptimizeResult& result) {
  result.version_after = outcome.version;
  int64_t files_left = 0;
  for (size_t i = 0; i < edit.groups.size(); ++i) {
    if (std::ranges::contains(outcome.abandoned, i)) {
      files_left += std::ssize(edit.groups[i].inputs);
    } else {
      count(*edit.base, edit.groups[i], result);
    }
  }
  warn(result, outcome.warnings);
  if (files_left == 0) return;
  result.warnings.push_back(fmt::format("left {} for the next run, because of a concurrent writer: {}",
                                        count_of(files_left, "file"), outcome.reason));
}

// Every rewrite drops them, so this is for a run that has nothing else to do.
void drop_unused_deletes(Table& table, const std::shared_ptr<const Snapshot>& snapshot,
                         OptimizeResult& result) {
  if (snapshot->unused_delete_files == 0) return;
  if (!result.dry_run) {
    const RewriteEdit edit{snapshot};
    const CommitOutcome outcome = commit(table, edit);
    if (outcome.status == CommitStatus::kRejected) {
      fail(ErrorKind::kConflict, "lost to a concurrent writer: {}; run optimize again", outcome.reason);
    }
    record(edit, outcome, result);
  }
  result.warnings.push_back(fmt::format("{} {} that no data file needs",
                                        result.dry_run ? "would drop" : "dropped",
                                        count_of(snapshot->unused_delete_files, "delete file")));
}

}  // namespace

OptimizeResult optimize(Table& table, const OptimizeOptions& options) {
  OptimizeResult result;
  result.dry_run = options.dry_run;
  bool committed = false;
  for (int plans = 1;; ++plans, table.refresh()) {
    warn(result, admit(table, Operation::kOptimize));
    const OptimizePlan plan = plan_optimize(table.head(), options);
    warn(result, plan.warnings);
    if (!committed) describe(plan, result);
    if (options.dry_run) estimate(plan, result);
    if (plan.tasks.empty() && !committed) drop_unused_deletes(table, plan.snapshot, result);
    if (options.dry_run || plan.tasks.empty()) return result;

    Rewritten rewritten = run_tasks(table, plan, options);
    warn(result, rewritten.warnings);
    if (rewritten.groups.empty()) return result;
    const RewriteEdit edit{plan.snapshot, std::move(rewritten.groups), plan.clustering, options.where};
    const CommitOutcome outcome = commit(table, edit);
    if (outcome.status == CommitStatus::kRejected) {
      if (outcome.replan && plans < kMaxPlans) continue;
      if (committed) return result;
      fail(ErrorKind::kConflict,
           "lost to a concurrent writer: {}; nothing was changed, so run optimize again", outcome.reason);
    }
    committed = true;
    record(edit, outcome, result);
    result.chunks_spliced += rewritten.chunks.spliced;
    result.chunks_merged += rewritten.chunks.merged;
    result.chunks_decoded += rewritten.chunks.decoded;
    if (!plan.leaves_remainders || plans == kMaxPlans) return result;
  }
}

}  // namespace laketend::ops
