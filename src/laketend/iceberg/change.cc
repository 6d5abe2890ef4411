#include "laketend/iceberg/change.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include <nlohmann/json.hpp>

#include "laketend/iceberg/json.h"
#include "laketend/iceberg/settings.h"

namespace laketend::iceberg {
namespace {

template <typename T>
void set_or_erase(Json& object, const char* key, const std::optional<T>& value) {
  if (value) {
    object[key] = *value;
  } else {
    object.erase(key);
  }
}

Json to_json(const SnapshotInfo& snapshot, int format_version) {
  Json json = {{"snapshot-id", snapshot.id},
               {"timestamp-ms", snapshot.timestamp},
               {"manifest-list", snapshot.manifest_list},
               {"summary", snapshot.summary}};
  if (format_version >= 2) json["sequence-number"] = snapshot.sequence_number;
  set_or_erase(json, "parent-snapshot-id", snapshot.parent);
  set_or_erase(json, "schema-id", snapshot.schema_id);
  set_or_erase(json, "first-row-id", snapshot.first_row_id);
  set_or_erase(json, "added-rows", snapshot.added_rows);
  return json;
}

void write_ref(const SnapshotRef& ref, Json& json) {
  json["snapshot-id"] = ref.snapshot_id;
  json["type"] = ref.is_branch ? "branch" : "tag";
  set_or_erase(json, "min-snapshots-to-keep", ref.min_snapshots_to_keep);
  set_or_erase(json, "max-snapshot-age-ms", ref.max_snapshot_age);
  set_or_erase(json, "max-ref-age-ms", ref.max_ref_age);
}

Json::array_t& list_in(Json& json, const char* key) {
  if (json[key].is_null()) json[key] = Json::array();
  return json[key].get_ref<Json::array_t&>();
}

void add_snapshot(const Metadata& base, const SnapshotInfo& snapshot, Json& json) {
  list_in(json, "snapshots").push_back(to_json(snapshot, base.format_version));
  if (base.format_version >= 2) json["last-sequence-number"] = snapshot.sequence_number;
  if (snapshot.first_row_id) json["next-row-id"] = *snapshot.first_row_id + snapshot.added_rows.value_or(0);
}

void change_refs(const Metadata& base, const Change& change, int64_t time, Json& json) {
  if (change.set_refs.empty() && change.removed_refs.empty()) return;
  Json& refs = json["refs"];
  // Readers infer the main branch only where there are no refs at all.
  for (const auto& [name, ref] : base.refs) write_ref(ref, refs[name]);
  for (const std::string& name : change.removed_refs) refs.erase(name);
  for (const auto& [name, ref] : change.set_refs) {
    write_ref(ref, refs[name]);
    if (name != kMainBranch) continue;
    json["current-snapshot-id"] = ref.snapshot_id;
    list_in(json, "snapshot-log")
        .push_back({{"snapshot-id", ref.snapshot_id},
                    {"timestamp-ms", change.added_snapshot ? change.added_snapshot->timestamp : time}});
  }
}

void remove_snapshots(const Metadata& base, const std::vector<int64_t>& ids, Json& json) {
  const std::unordered_set<int64_t> removed(ids.begin(), ids.end());
  for (const char* key : {"snapshots", "statistics", "partition-statistics"}) {
    if (find_member(json, key) == nullptr) continue;
    std::erase_if(list_in(json, key),
                  [&](const Json& entry) { return removed.contains(long_member(entry, "snapshot-id")); });
  }
  // A gap would make time travel into it return the snapshot before.
  Json::array_t& log = list_in(json, "snapshot-log");
  const auto gap = std::find_if(log.rbegin(), log.rend(), [&](const Json& entry) {
    const int64_t id = long_member(entry, "snapshot-id");
    return removed.contains(id) || base.snapshot(id) == nullptr;
  });
  log.erase(log.begin(), gap.base());
}

void extend_metadata_log(const Metadata& base, Json& json) {
  const int64_t limit = previous_versions_limit(string_map(json, "properties"));
  Json::array_t& log = list_in(json, "metadata-log");
  log.push_back({{"metadata-file", base.file}, {"timestamp-ms", base.last_updated}});
  if (std::ssize(log) > limit) log.erase(log.begin(), log.end() - limit);
}

// The start of a file then tells whose it is.
std::string print_identity_first(Json json) {
  Json identity;
  for (const char* key : {"format-version", "table-uuid", "location"}) {
    if (!json.contains(key)) continue;
    identity[key] = json[key];
    json.erase(key);
  }
  std::string text = identity.dump();
  text.back() = ',';
  return text.append(json.dump(), 1);
}

// A snapshot may be removed only while every ref is where it was when we decided.
std::set<std::string> asserted_refs(const Metadata& base, const Change& change) {
  std::set<std::string> names(change.removed_refs.begin(), change.removed_refs.end());
  for (const auto& [name, ref] : change.set_refs) names.insert(name);
  if (!change.removed_snapshots.empty()) {
    names.emplace(kMainBranch);
    for (const auto& [name, ref] : base.refs) names.insert(name);
  }
  return names;
}

Json rest_requirements(const Metadata& base, const Change& change) {
  Json requirements = Json::array();
  if (!base.uuid.empty()) requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", base.uuid}});
  for (const std::string& name : asserted_refs(base, change)) {
    const auto ref = base.refs.find(name);
    requirements.push_back(
        {{"type", "assert-ref-snapshot-id"},
         {"ref", name},
         {"snapshot-id", ref == base.refs.end() ? Json() : Json(ref->second.snapshot_id)}});
  }
  return requirements;
}

Json rest_updates(const Metadata& base, const Change& change) {
  Json updates = Json::array();
  if (change.added_snapshot) {
    updates.push_back(
        {{"action", "add-snapshot"}, {"snapshot", to_json(*change.added_snapshot, base.format_version)}});
  }
  for (const auto& [name, ref] : change.set_refs) {
    updates.push_back({{"action", "set-snapshot-ref"}, {"ref-name", name}});
    write_ref(ref, updates.back());
  }
  for (const std::string& name : change.removed_refs) {
    updates.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
  }
  const std::unordered_set<int64_t> removed(change.removed_snapshots.begin(), change.removed_snapshots.end());
  for (const StatisticsFile& file : base.statistics) {
    if (!removed.contains(file.snapshot_id)) continue;
    updates.push_back({{"action", file.of_partitions ? "remove-partition-statistics" : "remove-statistics"},
                       {"snapshot-id", file.snapshot_id}});
  }
  // Older servers take only one id an update.
  for (const int64_t id : change.removed_snapshots) {
    updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
  }
  if (!change.set_properties.empty()) {
    updates.push_back({{"action", "set-properties"}, {"updates", change.set_properties}});
  }
  return updates;
}

}  // namespace

bool Change::empty() const {
  return !added_snapshot && set_refs.empty() && removed_refs.empty() && removed_snapshots.empty() &&
         set_properties.empty();
}

bool Change::shows_in(const Metadata& metadata) const {
  if (added_snapshot) {
    return metadata.snapshot(added_snapshot->id) != nullptr ||
           std::ranges::contains(metadata.snapshots, std::optional(added_snapshot->id),
                                 &SnapshotInfo::parent);
  }
  const auto is_set = [](const auto& wanted, const auto& actual) {
    return std::ranges::all_of(wanted, [&](const auto& entry) {
      const auto found = actual.find(entry.first);
      return found != actual.end() && found->second == entry.second;
    });
  };
  return is_set(set_refs, metadata.refs) && is_set(set_properties, metadata.properties) &&
         std::ranges::none_of(removed_refs, [&](const auto& name) { return metadata.refs.contains(name); }) &&
         std::ranges::none_of(removed_snapshots,
                              [&](int64_t id) { return metadata.snapshot(id) != nullptr; });
}

bool Change::may_hide_in(const Metadata& metadata, const Metadata& base) const {
  if (!added_snapshot || !added_snapshot->parent) return false;
  // Expiring a snapshot also discards every earlier entry of the log.
  const auto is_last_of_base = [&](const SnapshotLogEntry& entry) {
    return entry.snapshot_id == base.snapshot_log.back().snapshot_id &&
           entry.timestamp == base.snapshot_log.back().timestamp;
  };
  if (!base.snapshot_log.empty() && std::ranges::any_of(metadata.snapshot_log, is_last_of_base)) {
    return std::ranges::contains(metadata.snapshot_log, added_snapshot->id, &SnapshotLogEntry::snapshot_id);
  }
  const auto bypasses_ours = [&](const SnapshotInfo* snapshot) {
    return snapshot->id == added_snapshot->parent || snapshot->parent == added_snapshot->parent;
  };
  return metadata.head() == nullptr ||
         std::ranges::none_of(metadata.ancestry(metadata.head()->id), bypasses_ours);
}

Change move_main(const Metadata& base, int64_t snapshot_id) {
  const auto main = base.refs.find(kMainBranch);
  SnapshotRef ref = main == base.refs.end() ? SnapshotRef{} : main->second;
  ref.snapshot_id = snapshot_id;
  return {.set_refs = {{std::string(kMainBranch), ref}}};
}

int64_t next_timestamp(const Metadata& base, Timestamp now) {
  const int64_t logged = base.snapshot_log.empty() ? 0 : base.snapshot_log.back().timestamp;
  return std::max({to_millis(now), base.last_updated, logged + 1});
}

std::string apply_change(const Metadata& base, const Change& change, Timestamp now) {
  Json json = parse_json(base.json);
  int64_t time = next_timestamp(base, now);
  if (change.added_snapshot) {
    add_snapshot(base, *change.added_snapshot, json);
    time = std::max(time, change.added_snapshot->timestamp);
  }
  change_refs(base, change, time, json);
  if (!change.removed_snapshots.empty()) remove_snapshots(base, change.removed_snapshots, json);
  for (const auto& [key, value] : change.set_properties) json["properties"][key] = value;
  extend_metadata_log(base, json);
  json["last-updated-ms"] = time;
  return print_identity_first(std::move(json));
}

std::string rest_commit_body(const Metadata& base, const Change& change) {
  return Json{{"requirements", rest_requirements(base, change)}, {"updates", rest_updates(base, change)}}
      .dump();
}

}  // namespace laketend::iceberg
