#include "laketend/ops/optimize.h"

#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/units.h"
#include "laketend/ops/optimize_commit.h"
#include "laketend/ops/optimize_run.h"
#include "laketend/table/state.h"
#include "laketend/table/table.h"

namespace laketend::ops {
namespace {

constexpr int kMaxPlans = 4;

// Outputs are removed only where they are certainly not in the table.
CommitOutcome commit(Table& table, const RewriteEdit& edit) {
  CommitOutcome outcome;
  try {
    outcome = commit_edit(table, edit);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) discard_outputs(table.store(), edit.groups);
    throw;
  }
  std::vector<Replacement> abandoned;
  for (const size_t group : outcome.abandoned) abandoned.push_back(edit.groups[group]);
  discard_outputs(table.store(), outcome.status == CommitStatus::kRejected ? edit.groups : abandoned);
  return outcome;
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
    record_commit(edit, outcome, result);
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
    add_warnings(result, admit(table, Operation::kOptimize));
    const OptimizePlan plan = plan_optimize(table.head(), options);
    add_warnings(result, plan.warnings);
    if (!committed) describe_plan(plan, result);
    if (options.dry_run) estimate_plan(plan, result);
    if (plan.tasks.empty() && !committed) drop_unused_deletes(table, plan.snapshot, result);
    if (options.dry_run || plan.tasks.empty()) return result;

    Rewritten rewritten = run_tasks(table, plan, options);
    add_warnings(result, rewritten.warnings);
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
    record_commit(edit, outcome, result);
    record_chunks(rewritten.chunks, result);
    if (!plan.leaves_remainders || plans == kMaxPlans) return result;
  }
}

}  // namespace laketend::ops
