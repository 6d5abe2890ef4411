#include "laketend/lance/file/compaction.h"

#include <algorithm>
#include <set>

#include "laketend/base/error.h"
#include "laketend/base/runtime.h"
#include "laketend/lance/file/read/row_stream.h"
#include "laketend/lance/file/rewrite/group_rewrite.h"
#include "laketend/storage/store.h"

namespace laketend::lance {
namespace {

using Group = CompactionResult::Group;

// The reason if the work was refused, else empty.
std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRefused) throw;
    return error.what();
  }
}

Survey survey(Store& store, const FragmentInput& input, const FieldLeaves& fields) {
  Survey found;
  std::set<const SourceFile*> files;
  for (const std::vector<LeafSource>& sources : open_fragment(store, input, fields, false)) {
    found.has_field.push_back(false);
    for (const LeafSource& source : sources) {
      if (!source.file) continue;
      found.has_field.back() = true;
      if (files.insert(source.file.get()).second) found.size += source.file->size();
    }
  }
  return found;
}

std::vector<Group> form_groups(const CompactionTask& task, const std::vector<std::string>& refusals) {
  std::vector<Group> groups(1);
  for (size_t input = 0; input < task.inputs.size(); ++input) {
    refusals[input].empty() ? groups.back().inputs.push_back(input) : groups.push_back({});
  }
  const bool is_split = groups.size() > 1;
  std::erase_if(groups, [&](const Group& group) {
    return group.inputs.empty() ||
           (is_split && group.inputs.size() == 1 && task.inputs[group.inputs[0]].deleted.empty());
  });
  return groups;
}

void discard_outputs(Store& store, Group& group) {
  std::vector<std::string> locations;
  for (const WrittenFile& output : std::exchange(group.outputs, {}))
    locations.push_back(output.file.location);
  discard_files(store, locations);
}

void compare_row_counts(const CompactionTask& task, const Group& group) {
  uint64_t expected = 0;
  uint64_t written = 0;
  for (const size_t input : group.inputs) expected += task.inputs[input].live_rows();
  for (const WrittenFile& output : group.outputs) written += output.rows;
  if (written != expected)
    fail(ErrorKind::kFailed, "{} rows were written where {} were expected", written, expected);
}

}  // namespace

CompactionResult compact(Runtime& runtime, Store& store, const CompactionTask& task,
                         const parquet::RewriteProgress& progress) {
  std::vector<std::string> refusals(task.inputs.size(), why_unsupported(task.schema));
  std::vector<Survey> surveys(task.inputs.size());
  if (!refusals.empty() && refusals[0].empty()) {
    const FieldLeaves fields = leaves_of(task.schema);
    const auto look = [&](size_t input) {
      runtime.check_cancelled();
      refusals[input] = refusal_of([&] { surveys[input] = survey(store, task.inputs[input], fields); });
    };
    const size_t concurrency = store.concurrency(task.folder);
    concurrency > 1 ? for_each_concurrently(task.inputs.size(), concurrency, look)
                    : runtime.pool().for_each(task.inputs.size(), look);
  }

  CompactionResult result{.groups = form_groups(task, refusals)};
  try {
    for (Group& group : result.groups) {
      const std::string refusal = refusal_of([&] {
        result.chunks += rewrite_group(runtime, store, task, surveys, progress, group);
        compare_row_counts(task, group);
      });
      if (refusal.empty()) continue;
      discard_outputs(store, group);
      for (const size_t input : std::exchange(group.inputs, {})) refusals[input] = refusal;
    }
  } catch (...) {
    for (Group& group : result.groups) discard_outputs(store, group);
    throw;
  }
  std::erase_if(result.groups, [](const Group& group) { return group.inputs.empty(); });
  for (size_t input = 0; input < refusals.size(); ++input) {
    if (!refusals[input].empty()) result.skipped.push_back({input, std::move(refusals[input])});
  }
  return result;
}

void compare_values(Runtime& runtime, Store& store, const CompactionTask& task, const Group& group) {
  constexpr size_t kBatchRows = 65536;
  constexpr uint64_t kBatchBytes = 4 * kMiB;
  const auto reservation = runtime.memory().reserve(128 * kMiB);
  const FieldLeaves fields = leaves_of(task.schema);
  std::vector<FragmentInput> inputs;
  std::vector<FragmentInput> outputs;
  for (const size_t input : group.inputs) inputs.push_back(task.inputs[input]);
  for (const WrittenFile& output : group.outputs)
    outputs.push_back({.files = {output.file}, .physical_rows = output.rows});
  RowStream before(store, inputs, fields);
  RowStream after(store, outputs, fields);
  Rows old_rows = make_rows(fields);
  Rows new_rows = make_rows(fields);
  for (uint64_t done = 0;;) {
    runtime.check_cancelled();
    const size_t count = before.read(kBatchRows, kBatchBytes, old_rows);
    if (after.read(std::max<size_t>(count, 1), UINT64_MAX, new_rows) != count) {
      fail(ErrorKind::kFailed, "verification failed: the new files have another number of rows than the old");
    }
    if (count == 0) return;
    for (size_t field = 0; field < fields.size(); ++field) {
      for (size_t leaf = 0; leaf < fields[field].size(); ++leaf) {
        if (same_rows(old_rows[field][leaf], new_rows[field][leaf])) continue;
        fail(ErrorKind::kFailed,
             "verification failed: column {} of the new files differs within rows {} to {}",
             fields[field][leaf].name, done, done + count - 1);
      }
    }
    done += count;
  }
}

}  // namespace laketend::lance
