#include "laketend/ops/optimize_run.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <fmt/format.h>

#include "laketend/base/ids.h"
#include "laketend/base/runtime.h"
#include "laketend/base/units.h"
#include "laketend/cluster/rewrite.h"
#include "laketend/storage/store.h"
#include "laketend/table/table.h"

namespace laketend::ops {
namespace {

// A task of this size keeps a thread busy by itself; running more at once would only take memory.
constexpr uint64_t kBytesPerThread = 64 * kMiB;

class TaskRunner {
 public:
  TaskRunner(Table& table, const OptimizePlan& plan, const OptimizeOptions& options)
      : runtime_(table.runtime()),
        store_(table.store()),
        plan_(plan),
        options_(options),
        // Small tasks spend their time waiting for requests and syncs.
        width_(std::max(4 * runtime_.pool().size(), store_.concurrency(table.location()) / 2)),
        running_(runtime_.pool().size() * kBytesPerThread),
        groups_(plan.tasks.size()) {
    for (const OptimizePlan::Task& task : plan.tasks) total_bytes_ += task.bytes;
  }

  Rewritten run() {
    try {
      runtime_.report_progress("rewriting", 0, total_bytes_);
      for_each_concurrently(plan_.tasks.size(), width_,
                            [&](size_t i) { run_task(plan_.tasks[i], groups_[i]); });
      runtime_.report_progress("rewriting", total_bytes_, total_bytes_);
    } catch (...) {
      for (const auto& groups : groups_) discard_outputs(store_, groups);
      throw;
    }
    std::vector<Replacement> pointless;
    for (auto& groups : groups_) {
      for (Replacement& group : groups) {
        (plan_.is_worthwhile(group.inputs, group.outputs.size()) ? result_.groups : pointless)
            .push_back(std::move(group));
      }
    }
    discard_outputs(store_, pointless);
    return std::move(result_);
  }

 private:
  void run_task(const OptimizePlan::Task& planned, std::vector<Replacement>& groups) {
    const auto turn = running_.reserve(std::min(planned.bytes, 2 * kBytesPerThread));
    runtime_.check_cancelled();
    std::optional<ClusterMark> mark;
    if (plan_.clustering) mark = {plan_.clustering->fingerprint(), random_uuid()};
    parquet::RewriteTask task{.inputs = plan_.snapshot->inputs(planned.files),
                              .output = plan_.snapshot->output(planned.partition),
                              .stem = mark ? file_stem(*mark) : "part-" + random_uuid(),
                              .target_size = plan_.target_size};
    if (options_.compression) task.output.codec = options_.compression;

    const parquet::RewriteResult result = rewrite(planned, task);
    for (const auto& group : result.groups) {
      Replacement& replacement = groups.emplace_back(Replacement{.outputs = group.outputs, .cluster = mark});
      for (const size_t input : group.inputs) replacement.inputs.push_back(planned.files[input]);
    }
    for (const auto& group : result.groups) {
      parquet::compare_row_counts(task, group);
      if (options_.verify) parquet::compare_values(runtime_, store_, task, group);
    }
    const std::scoped_lock lock(mutex_);
    result_.chunks += result.chunks;
    for (const auto& [input, reason] : result.skipped) {
      result_.warnings.push_back(fmt::format("skipped {}: {}", task.inputs[input].location, reason));
    }
  }

  parquet::RewriteResult rewrite(const OptimizePlan::Task& planned, const parquet::RewriteTask& task) {
    const auto progress = [&](uint64_t bytes) {
      runtime_.report_progress("rewriting", std::min(done_bytes_ += bytes, total_bytes_), total_bytes_);
    };
    if (!plan_.clustering) return parquet::bin_pack(runtime_, store_, task, progress);
    const auto unsorted =
        std::ranges::count_if(planned.files, [&](size_t file) { return plan_.is_worthwhile({file}, 1); });
    const cluster::RowOrder order{plan_.clustering->columns, static_cast<size_t>(unsorted),
                                  plan_.clustering->method == ClusterMethod::kZOrder};
    return cluster::sort_files(runtime_, store_, task, order, progress);
  }

  Runtime& runtime_;
  Store& store_;
  const OptimizePlan& plan_;
  const OptimizeOptions& options_;
  size_t width_;
  MemoryBudget running_;
  std::vector<std::vector<Replacement>> groups_;  // for each task
  uint64_t total_bytes_ = 0;
  std::atomic<uint64_t> done_bytes_ = 0;
  std::mutex mutex_;
  Rewritten result_;
};

}  // namespace

Rewritten run_tasks(Table& table, const OptimizePlan& plan, const OptimizeOptions& options) {
  return TaskRunner(table, plan, options).run();
}

void discard_outputs(Store& store, const std::vector<Replacement>& groups) {
  std::vector<std::string> locations;
  for (const Replacement& group : groups) {
    for (const parquet::OutputFile& output : group.outputs) locations.push_back(output.location);
  }
  discard_files(store, locations);
}

}  // namespace laketend::ops
