#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laketend/ops/retention.h"
#include "laketend/table/deletion_record.h"
#include "laketend/table/retention.h"

namespace laketend::ops {

// All that a plan depends on, besides the time and the files. While it stays equal the plan stays good.
struct RetentionBasis {
  std::optional<VersionId> head;
  std::vector<Version> history;
  std::vector<Ref> refs;
  Properties properties;
  std::vector<VersionId> queried;
  std::optional<DeletionRecord> unfinished;  // the intent of a run that did not end

  bool operator==(const RetentionBasis& other) const;
};

struct RetentionPlan {
  DropRequest drop;
  std::vector<DeletionRecord::File> files;            // to delete, in order of path
  std::vector<DeletionRecord::File> already_deleted;  // by the unfinished run
  std::vector<VersionId> accounted;                   // versions that remain listed, and were considered
  RetentionResult result;                             // all but what deleting the files adds
};

RetentionBasis read_retention_basis(Table& table, const RetentionOptions& options);

// The listing must be no newer than the basis, so that every committed file in it is known. Writes nothing.
RetentionPlan plan_retention(Table& table, const RetentionOptions& options, const RetentionBasis& basis,
                             const Listing& listing);

}  // namespace laketend::ops
