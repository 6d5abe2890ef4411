#pragma once

#include <string>
#include <vector>

#include "laketend/ops/optimize_plan.h"
#include "laketend/parquet/rewrite.h"
#include "laketend/table/edits.h"

namespace laketend::ops {

struct Rewritten {
  std::vector<Replacement> groups;
  parquet::PathCounts chunks;
  std::vector<std::string> warnings;
};

// Writes and checks the plan's new files, and commits nothing. On failure no output is left.
Rewritten run_tasks(Table& table, const OptimizePlan& plan, const OptimizeOptions& options);

void discard_outputs(Store& store, const std::vector<Replacement>& groups);

}  // namespace laketend::ops
