#pragma once

#include <vector>

#include "laketend/iceberg/table_state.h"
#include "laketend/table/retention.h"

// What Retention's methods of the same names do.
namespace laketend::iceberg {

std::vector<Hold> holds(const Metadata& metadata);
bool needs_drop(const Metadata& metadata, const DropRequest& request);
DropOutcome drop(TableState& table, const DropRequest& request);

// For each branch and Flink sink, the newest snapshot with its checkpoint, and those that follow it.
// Newest first, so that it comes last.
std::vector<std::vector<const SnapshotInfo*>> flink_recovery_lines(const Metadata& metadata);

}  // namespace laketend::iceberg
