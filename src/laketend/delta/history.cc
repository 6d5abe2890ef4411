#include <algorithm>
#include <ranges>

#include "laketend/base/calendar.h"
#include "laketend/base/error.h"
#include "laketend/delta/delta_table.h"

namespace laketend::delta {
namespace {

using CommitInfos = std::map<VersionId, CommitInfo>;

CommitInfos read_commit_infos(Log& log, VersionId first) {
  std::vector<int64_t> versions;
  for (const auto& [version, entry] : log.all().commits) {
    if (version >= first) versions.push_back(version);
  }
  CommitInfos infos;
  log.read_commits(versions, Detail::kNoFiles, [&](int64_t version, Actions& actions) {
    if (actions.commit_info) infos.try_emplace(version, std::move(*actions.commit_info));
  });
  return infos;
}

// A file's time is pushed past its predecessor's, so that time never runs backwards.
std::map<VersionId, Timestamp> times_of(const Listing& listing, const CommitInfos& infos,
                                        std::optional<int64_t> in_commit_since) {
  std::map<VersionId, Timestamp> times;
  Timestamp earliest = Timestamp::min();
  for (const auto& [version, entry] : listing.commits) {
    Timestamp time = std::max(entry.modified, earliest);
    if (const auto info = infos.find(version);
        info != infos.end() && in_commit_since && version >= *in_commit_since) {
      time = info->second.in_commit_timestamp.transform(from_millis).value_or(time);
    }
    times.emplace_hint(times.end(), version, time);
    earliest = time == Timestamp::max() ? time : time + Duration(1);
  }
  if (!listing.checkpoints.empty() && listing.checkpoints.back().version == listing.newest_version()) {
    const Checkpoint& last = listing.checkpoints.back();
    times.try_emplace(last.version, std::max(last.parts.front().modified, earliest));
  }
  return times;
}

}  // namespace

std::map<VersionId, Timestamp> DeltaTable::commit_times() {
  const auto since = head_state()->config.in_commit_timestamps_since();
  return times_of(log_.all(), since ? read_commit_infos(log_, *since) : CommitInfos(), since);
}

std::vector<Version> DeltaTable::history() {
  const auto since = head_state()->config.in_commit_timestamps_since();
  CommitInfos infos = read_commit_infos(log_, 0);
  const std::vector<int64_t> rebuildable = log_.all().rebuildable_versions();
  std::vector<Version> versions;
  for (const auto& [version, time] : times_of(log_.all(), infos, since)) {
    versions.push_back({.id = version,
                        .parent = version > 0 ? std::optional(version - 1) : std::nullopt,
                        .time = time,
                        .operation = std::move(infos[version].operation),
                        .rebuildable = std::ranges::binary_search(rebuildable, version)});
  }
  return versions;
}

VersionId DeltaTable::version_at(Timestamp time) {
  const std::map<VersionId, Timestamp> times = commit_times();
  const std::string asked = format_utc_millis(to_millis(time));
  for (const auto& [version, committed] : times | std::views::reverse) {
    if (committed > time) continue;
    if (committed < time && version != log_.head() && !times.contains(version + 1)) {
      fail(ErrorKind::kNotFound, "which version was the newest at {} is unknown: the log lacks version {}",
           asked, version + 1);
    }
    return version;
  }
  fail(ErrorKind::kNotFound, "{} is before the oldest commit in the log, version {} of {}", asked,
       times.begin()->first, format_utc_millis(to_millis(times.begin()->second)));
}

}  // namespace laketend::delta
