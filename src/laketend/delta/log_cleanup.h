#pragma once

#include <span>
#include <string>

#include "laketend/delta/delta_table.h"

namespace laketend::delta {

// Deletes the log files that no version within the log's retention needs, nor any pinned one, and adds them
// to the outcome. A dry run takes the head to have a checkpoint.
void clean_log(DeltaTable& table, bool dry_run, CheckpointOutcome& outcome);

// Hadoop keeps a checksum beside each local file that it writes, and fails to read a file that differs from
// it.
void remove_hadoop_checksums(Store& store, std::span<const std::string> locations);

}  // namespace laketend::delta
