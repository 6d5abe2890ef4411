#include "laketend/ops/restore.h"

#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/runtime.h"
#include "laketend/ops/commit_outcome.h"
#include "laketend/table/availability.h"
#include "laketend/table/lease.h"
#include "laketend/table/retention.h"
#include "laketend/table/state.h"

namespace laketend::ops {
namespace {

VersionId resolve_name(Table& table, const std::string& name) {
  if (const auto version = table.version_named(name)) return *version;
  for (const Ref& ref : table.retention().refs()) {
    if (ref.name == name) return ref.version;
  }
  fail(ErrorKind::kNotFound, "no pin, tag or branch is called '{}'; `history` lists them", name);
}

VersionId resolve_target(Table& table, const RestoreOptions& options) {
  if (const auto* time = std::get_if<Timestamp>(&options.target)) return table.version_at(*time);
  if (const auto* name = std::get_if<std::string>(&options.target)) return resolve_name(table, *name);
  return std::get<VersionId>(options.target);
}

// Counts the head and those of its ancestors that the target does not descend from.
int64_t count_undone(const std::vector<Version>& history, VersionId head, VersionId target) {
  std::unordered_map<VersionId, std::optional<VersionId>> parents;
  for (const Version& version : history) parents[version.id] = version.parent;
  std::unordered_set<VersionId> seen;
  const auto count_unseen_ancestry = [&](std::optional<VersionId> version) {
    int64_t count = 0;
    for (; version && parents.contains(*version) && seen.insert(*version).second; version = parents[*version])
      ++count;
    return count;
  };
  count_unseen_ancestry(target);
  return count_unseen_ancestry(head);
}

}  // namespace

RestoreResult restore(Table& table, const RestoreOptions& options) {
  RestoreResult result;
  result.warnings = admit(table, Operation::kRestore);
  const VersionId target = result.restored_version = resolve_target(table, options);
  // The lease is a write, which a hopeless or needless request should not cause.
  require_readable(table, target);
  if (table.head_version() == target) {
    result.version_before = result.version_after = target;
    result.skipped = fmt::format("the table is already at version {}", target);
    return result;
  }

  Lease lease(table, "restore");
  table.refresh();
  result.warnings = admit(table, Operation::kRestore);
  require_readable(table, target);
  const auto plan = table.plan_restore(target);
  result.version_before = result.version_after = plan->head;
  result.versions_undone = count_undone(table.history(), plan->head, target);
  result.files_added = plan->files_added;
  result.files_removed = plan->files_removed;
  result.warnings.append_range(plan->warnings);
  table.runtime().check_cancelled();
  lease.confirm();
  require_committed(table.commit_restore(*plan), "the restore", result);
  return result;
}

}  // namespace laketend::ops
