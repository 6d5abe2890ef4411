#include "laketend/cli/output/text_report.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "laketend/base/calendar.h"
#include "laketend/base/overloaded.h"
#include "laketend/base/text.h"
#include "laketend/base/units.h"
#include "laketend/cli/output/graph_report.h"
#include "laketend/cli/output/grid.h"
#include "laketend/cli/output/incident_report.h"
#include "laketend/cli/output/keyed_report.h"
#include "laketend/formats/registry/registry.h"
#include "laketend/storage/location.h"

namespace laketend::cli {
namespace {

constexpr size_t kShortList = 10;
constexpr int64_t kHistogramCells = 30;

// What a result is told about: a table, or one step of maintaining it.
struct Subject {
  std::string name;
  std::string operation;
  std::string timing;  // " in 0.12 s", or empty
  bool verbose = false;
  std::string format;
};

std::string version_text(std::optional<VersionId> version) {
  return version ? std::to_string(*version) : "none";
}

std::string time_text(Timestamp time) { return format_utc_millis(to_millis(time)); }

std::string version_change(const ops::Result& result) {
  if (result.version_before == result.version_after) return "version " + version_text(result.version_after);
  return fmt::format("version {} -> {}", version_text(result.version_before),
                     version_text(result.version_after));
}

// "0-17, 20, 22-23"
std::string version_ranges(const std::vector<VersionId>& versions, bool verbose) {
  std::vector<std::string> ranges;
  for (const auto run :
       std::views::chunk_by(versions, [](int64_t a, int64_t b) { return a < b && a + 1 == b; })) {
    ranges.push_back(run.size() == 1 ? std::to_string(run.front())
                                     : fmt::format("{}-{}", run.front(), run.back()));
  }
  if (verbose || ranges.size() <= kShortList) return join(ranges, ", ");
  return fmt::format("{}, from {} to {}; --verbose shows all", format_count(std::ssize(versions)),
                     versions.front(), versions.back());
}

std::string shortened(std::string_view alignment, GridRows rows, bool verbose) {
  if (verbose || rows.size() <= kShortList + 1) return format_grid(alignment, rows);
  const auto hidden = static_cast<int64_t>(rows.size() - kShortList);
  rows.resize(kShortList);
  return format_grid(alignment, rows) +
         fmt::format("  and {} more; --verbose shows all\n", format_count(hidden));
}

std::string describe(const Subject& /*subject*/, const ops::Result& /*result*/) { return {}; }

std::string histogram_text(const ops::InfoResult& result) {
  GridRows rows;
  for (const auto& sizes : result.size_histogram) {
    if (sizes.files == 0) continue;
    const auto bound = [](uint64_t bytes) {
      std::string text = format_size(bytes);
      return text.contains(".0") ? text.erase(text.find(".0"), 2) : text;
    };
    const std::string range = !sizes.below      ? bound(sizes.from) + " and more"
                              : sizes.from == 0 ? "under " + bound(*sizes.below)
                                                : bound(sizes.from) + " to " + bound(*sizes.below);
    rows.push_back({range, format_count(sizes.files),
                    std::string(std::max<int64_t>(1, sizes.files * kHistogramCells / result.files), '#')});
  }
  return rows.empty() ? "" : "File sizes\n" + format_grid("<><", rows);
}

std::string describe(const Subject& subject, const ops::InfoResult& result) {
  GridRows facts{
      {"version", fmt::format("{} ({} in its history)", version_text(result.version_after),
                              format_count(result.versions))},
      {"files", format_count(result.files) +
                    (result.partitions > 1 ? " in " + count_of(result.partitions, "partition") : "")},
      {"size", format_size(result.bytes)},
      {"rows", result.rows ? format_count(*result.rows) : "not known from the metadata"},
      {"deleted rows", format_count(result.deleted_rows)},
      {"reclaimable",
       format_size(result.reclaimable_bytes) + " in " + count_of(result.reclaimable_files, "file")}};
  if (!result.key.empty()) facts.push_back({"key", join(result.key, ", ")});
  if (!result.key.empty() || result.pending_writes > 0)
    facts.push_back({"pending writes", format_count(result.pending_writes)});
  for (const IndexState& index : result.indexes) {
    facts.push_back({"index " + index.name, fmt::format("{} on {}: {}, {}", index.kind, index.column,
                                                        count_of(index.segments, "segment"),
                                                        count_of(index.unindexed_rows, "unindexed row"))});
  }
  GridRows advice;
  for (const auto& next : result.next) advice.push_back({next.command, next.reason});
  const char* no_advice =
      result.warnings.empty() ? "Nothing to run next.\n" : "Nothing to run next, but see the warnings.\n";
  return fmt::format("{}\n{}{}{}", subject.name, format_grid("<<", facts), histogram_text(result),
                     advice.empty() ? no_advice : "Run next\n" + format_grid("<<", advice));
}

std::string describe(const Subject& subject, const ops::HistoryResult& result) {
  if (result.versions.empty()) return subject.name + ": no versions\n";
  GridRows rows{{"version", "time", "operation", "state", "pins"}};
  for (const auto& [version, state, pins] : result.versions) {
    rows.push_back({std::to_string(version.id) + (version.id == result.version_after ? "*" : " "),
                    time_text(version.time), version.operation, std::string(state_name(state)),
                    join(pins, ", ")});
  }
  return fmt::format("{}: current version {} (*), oldest readable {}\n{}", subject.name,
                     version_text(result.version_after), version_text(result.oldest_readable_version),
                     format_grid("><<<<", rows));
}

std::string describe(const Subject& subject, const ops::CheckResult& result) {
  std::string out = fmt::format(
      "{}: {}; checked {} ({}) of {}{}{}\n", subject.name,
      result.problems.empty() ? "OK" : count_of(std::ssize(result.problems), "problem"),
      count_of(result.files_checked, "file"), format_size(result.bytes_checked),
      count_of(result.versions_checked, "version"),
      result.files_decoded > 0 ? " and decoded " + format_count(result.files_decoded) : "", subject.timing);
  if (result.versions_expired > 0) {
    out += fmt::format("  {} expired by retention, which is no damage\n",
                       count_of(result.versions_expired, "version"));
  }
  GridRows problems;
  for (const auto& problem : result.problems)
    problems.push_back({"version " + version_text(problem.version), problem.problem});
  return out + format_grid("<<", problems);
}

std::string before_and_after(const ops::OptimizeResult& result) {
  const int64_t files_after = result.files_before - result.files_removed + result.files_added;
  const uint64_t bytes_after = result.bytes_before - result.bytes_removed + result.bytes_added;
  const auto average = [](uint64_t bytes, int64_t files) {
    return format_size(bytes / std::max<int64_t>(files, 1));
  };
  return format_grid("<>>", {{"", "before", result.dry_run ? "after, about" : "after"},
                             {"files", format_count(result.files_before), format_count(files_after)},
                             {"size", format_size(result.bytes_before), format_size(bytes_after)},
                             {"average file", average(result.bytes_before, result.files_before),
                              average(bytes_after, files_after)}});
}

std::string merged_deletes_text(const ops::OptimizeResult& result) {
  return fmt::format("{} {} into {}{}", result.dry_run ? "would merge" : "merged",
                     count_of(result.delete_files_merged, "delete file"), result.dry_run ? "at most " : "",
                     format_count(result.delete_files_added));
}

std::string describe(const Subject& subject, const ops::OptimizeResult& result) {
  if (result.files_removed == 0 && result.delete_files_merged > 0) {
    return fmt::format("{}: {}; {}\n{}", subject.name, merged_deletes_text(result), version_change(result),
                       index_work_text(result.indexes));
  }
  if (result.files_removed == 0 && !result.damaged_files.empty())
    return fmt::format("{}: rewrote nothing; {}\n", subject.name, version_change(result));
  const ops::IndexWork work = result.indexes.value_or(ops::IndexWork());
  if (result.files_removed == 0 && work.is_committed && work.segments_built + work.segments_removed > 0) {
    return fmt::format("{}: no file needs rewriting; {} the indexes up to date; {}\n{}", subject.name,
                       result.dry_run ? "would bring" : "brought", version_change(result),
                       result.dry_run ? "" : index_work_text(work));
  }
  if (result.files_removed == 0 && result.version_before == result.version_after) {
    return fmt::format("{}: nothing to do: no file needs rewriting ({} in all, target {}); {}\n{}",
                       subject.name, format_count(result.files_before), format_size(result.target_size),
                       version_change(result), index_work_text(result.indexes));
  }
  const std::string files = count_of(result.files_removed, "file");
  std::string out =
      result.dry_run
          ? fmt::format("{}: would rewrite {} into about {} ({}, target {})\n", subject.name, files,
                        format_count(result.files_added), result.method, format_size(result.target_size))
          : fmt::format("{}: rewrote {} into {} ({}, {}){}; {}\n", subject.name, files,
                        format_count(result.files_added), result.method,
                        count_of(result.rows_rewritten, "row"), subject.timing, version_change(result));
  out += before_and_after(result);
  if (result.delete_files_merged > 0) out += fmt::format("  It also {}.\n", merged_deletes_text(result));
  if (result.dry_run || subject.verbose) {
    GridRows groups;
    for (const auto& group : result.plan) {
      groups.push_back({"group", count_of(group.files, "file"), format_size(group.bytes), group.partition});
    }
    out += shortened("<>><", std::move(groups), subject.verbose);
  }
  if (result.dry_run) return out;
  if (result.seconds_waited > 0)
    out +=
        fmt::format("  Waited {:.1f} s for a gap between another writer's commits.\n", result.seconds_waited);
  if (result.deletes_carried > 0) {
    out += fmt::format("  Masked {} that another writer deleted meanwhile.\n",
                       count_of(result.deletes_carried, "row"));
  }
  if (subject.verbose) {
    out += fmt::format("  Column chunks: {} spliced, {} merged, {} decoded\n",
                       format_count(result.chunks_spliced), format_count(result.chunks_merged),
                       format_count(result.chunks_decoded));
  }
  out += index_work_text(result.indexes);
  const Format* const format = find_format(registry::formats(), subject.format);
  return fmt::format("{}  The old files stay for earlier versions{}.\n", out,
                     (format != nullptr ? format->terms() : FormatTerms()).old_files);
}

std::string expiry_line(const Subject& subject, const ops::RetentionResult& result) {
  const std::string metadata = result.metadata_files_before < 0
                                   ? ""
                                   : fmt::format(", metadata files {} -> {}", result.metadata_files_before,
                                                 result.metadata_files_after);
  return fmt::format("{}: {}versions {} -> {}, {} and {} freed, log entries left {}{}{}\n", subject.name,
                     result.dry_run ? "dry run, " : "", result.snapshots_before, result.snapshots_after,
                     count_of(result.files_deleted, "file"), format_size(result.bytes_freed),
                     result.log_after, metadata, subject.timing);
}

std::string deletion_summary(const Subject& subject, const ops::RetentionResult& result) {
  std::string out =
      fmt::format("{}: {} {}{}, freeing {}{}\n", subject.name, result.dry_run ? "would delete" : "deleted",
                  count_of(result.files_deleted, "file"),
                  result.orphans_deleted > 0 ? " (" + count_of(result.orphans_deleted, "orphan") + ")" : "",
                  format_size(result.bytes_freed), result.dry_run ? "" : subject.timing);
  GridRows facts{{"versions", fmt::format("{} -> {}", format_count(result.snapshots_before),
                                          format_count(result.snapshots_after))},
                 {"oldest readable", version_text(result.oldest_readable_version)}};
  if (subject.operation == "vacuum") facts.push_back({"retention", count_of(result.retention_hours, "hour")});
  if (!result.record.empty()) facts.push_back({"record", result.record});
  return out + format_grid("<<", facts);
}

// Answers "why did nothing go?", as when an age keeps more than --keep asked for.
std::string main_reason_to_keep(const ops::RetentionResult& result) {
  if (!result.versions_expired.empty() || result.survivors.size() < 2) return {};
  std::map<std::string, int64_t> counts;
  for (const auto& kept : result.survivors) ++counts[kept.reason];
  const auto& [reason, count] =
      *std::ranges::max_element(counts, {}, [](const auto& item) { return item.second; });
  return fmt::format("  Every version stays (for {} of {}: {}); --verbose gives each one's reason.\n",
                     format_count(count), format_count(std::ssize(result.survivors)), reason);
}

std::string describe(const Subject& subject, const ops::RetentionResult& result) {
  std::string out =
      subject.operation == "expire" ? expiry_line(subject, result) : deletion_summary(subject, result);
  out += trash_text(result);
  if ((result.dry_run || subject.verbose) && !result.versions_expired.empty()) {
    out += fmt::format("  Versions that {} readable: {}\n",
                       result.dry_run ? "would stop being" : "are no longer",
                       version_ranges(result.versions_expired, subject.verbose));
  }
  GridRows details;
  if (subject.verbose) {
    for (const auto& kept : result.survivors)
      details.push_back({"keep", fmt::format("version {}: {}", kept.version, kept.reason)});
  } else {
    out += main_reason_to_keep(result);
  }
  for (const std::string& file : result.files) details.push_back({"delete", file});
  out += format_grid("<<", details);
  if (result.dry_run && subject.operation == "cleanup")
    out += "  This was a preview. Add --confirm to do it.\n";
  return out;
}

std::string expiry_text(const ops::Pin& pin) {
  if (pin.lost) return "lost";
  if (!pin.expires) return "until removed";
  return (pin.lapsed ? "lapsed " : "until ") + time_text(*pin.expires);
}

std::string describe(const Subject& subject, const ops::PinResult& result) {
  if (result.pins.empty()) return subject.name + ": no pins\n";
  const ops::Pin& first = result.pins.front();
  if (subject.operation == "pin add") {
    return fmt::format("{}: pinned version {} as '{}', {}\n", subject.name, first.version, first.name,
                       expiry_text(first));
  }
  if (subject.operation == "pin remove") {
    return fmt::format("{}: removed the pin '{}' from version {}\n", subject.name, first.name, first.version);
  }
  GridRows rows{{"name", "version", "lasts"}};
  for (const ops::Pin& pin : result.pins)
    rows.push_back({pin.name, std::to_string(pin.version), expiry_text(pin)});
  return subject.name + '\n' + format_grid("<><", rows);
}

std::string describe(const Subject& subject, const ops::CheckpointResult& result) {
  return fmt::format("{}: {} {} and {} {} ({}){}; {}\n", subject.name,
                     result.dry_run ? "would write" : "wrote",
                     count_of(result.files_written, "metadata file"), result.dry_run ? "delete" : "deleted",
                     format_count(result.files_deleted), format_size(result.bytes_freed), subject.timing,
                     version_change(result));
}

std::string describe(const Subject& subject, const ops::RestoreResult& result) {
  if (result.dry_run)
    return fmt::format("{}: {}", subject.name, restore_preview_text(result, subject.verbose));
  const std::string dropped =
      result.pending_writes_dropped == 0
          ? ""
          : fmt::format("  Dropped {}.\n", count_of(result.pending_writes_dropped, "pending write"));
  return fmt::format(
      "{}: restored version {}, undoing {}{}; {}\n  {} came back and {} left the table; none was "
      "deleted.\n{}{}",
      subject.name, result.restored_version, count_of(result.versions_undone, "later version"),
      subject.timing, version_change(result), count_of(result.files_added, "file"),
      format_count(result.files_removed), dropped, index_work_text(result.indexes));
}

std::string describe(const Subject& subject, const ops::WriteResult& result) {
  return fmt::format("{}: {}", subject.name, keyed_text(subject.operation, result));
}

std::string describe(const Subject& subject, const ops::CompactResult& result) {
  return fmt::format("{}: {}{}", subject.name,
                     keyed_text(result, subject.timing + "; " + version_change(result)),
                     index_work_text(result.indexes));
}

std::string describe(const Subject& subject, const ops::DiscardPendingResult& result) {
  return fmt::format("{}: {}", subject.name, keyed_text(result));
}

std::string describe(const Subject& subject, const ops::IndexResult& result) {
  return fmt::format("{}: {}", subject.name, keyed_text(result));
}

std::string describe(const Subject& subject, const ops::SetPropertiesResult& result) {
  GridRows rows;
  for (const auto& [key, value] : result.properties) rows.push_back({key, "=", value});
  return fmt::format("{}: set properties; {}\n{}", subject.name, version_change(result),
                     format_grid("<<<", rows));
}

std::string describe(const Subject& subject, const ops::RepairResult& result) {
  return fmt::format("{}: {}", subject.name, incident_text(result));
}

std::string describe(const Subject& subject, const ops::UndeleteResult& result) {
  return fmt::format("{}: {}", subject.name, incident_text(result));
}

std::string describe(const Subject& subject, const ops::TraceResult& result) {
  return fmt::format("{}: {}", subject.name, incident_text(result));
}

std::string describe_unless_skipped(const Subject& subject, const auto& result) {
  if (result.skipped.empty()) return describe(subject, result);
  // Other tools call it compaction when they merge files.
  const bool may_mean_optimize = subject.operation == "compact" && subject.name != subject.operation;
  return fmt::format("{}: nothing to do: {}\n{}", subject.name, result.skipped,
                     may_mean_optimize ? "  To merge small files, run `optimize`.\n" : "");
}

std::string describe_steps(const Subject& subject, const ops::MaintainResult& result) {
  std::string steps;
  const auto add_step = [&](const std::string& operation, const auto& step) {
    if (step)
      steps += describe_unless_skipped({operation, operation, "", subject.verbose, subject.format}, *step);
  };
  add_step("compact", result.compact);
  add_step("optimize", result.optimize);
  add_step("checkpoint", result.checkpoint);
  add_step(std::string(preset_name(result.preset)), result.retention);
  const std::string verdict = result.failure   ? "incomplete"
                              : result.dry_run ? "dry run"
                                               : "maintained" + subject.timing;
  std::string out = fmt::format("{}: {}; {}\n", subject.name, verdict, version_change(result));
  for (const std::string_view line : split(steps, '\n')) {
    if (!line.empty()) out += fmt::format("  {}\n", line);
  }
  return out;
}

}  // namespace

std::string report_text(const ops::Report& report, bool verbose) {
  const Subject subject{fmt::format("{} ({})", report.table, report.format), report.operation,
                        fmt::format(" in {:.2f} s", report.seconds), verbose, report.format};
  std::string out = std::visit(
      Overloaded{[&](const ops::MaintainResult& result) { return describe_steps(subject, result); },
                 [&](const auto& result) { return describe_unless_skipped(subject, result); }},
      report.outcome);
  out += graph_tables_text(report);
  if (!out.empty() && (verbose || !scheme_of(report.table).empty())) {
    out += fmt::format("  Storage: {}, {} read, {} written\n",
                       count_of(static_cast<int64_t>(report.traffic.requests), "request"),
                       format_size(report.traffic.bytes_read), format_size(report.traffic.bytes_written));
  }
  return out;
}

std::string ranking_text(std::span<const ops::Report> reports) {
  GridRows rows{{"table", "format", "files", "size", "to optimize", "reclaimable", "run next"}};
  for (const ops::Report& report : reports) {
    const auto& info = std::get<ops::InfoResult>(report.outcome);
    std::vector<std::string> commands;
    for (const auto& advice : info.next) commands.push_back(advice.command);
    if (commands.empty() && !info.warnings.empty()) commands.emplace_back("(see the warnings)");
    rows.push_back({report.table, report.format, format_count(info.files), format_size(info.bytes),
                    format_count(info.files_to_optimize), format_size(info.reclaimable_bytes),
                    join(commands, ", ")});
  }
  return format_grid("<<>>>><", rows);
}

}  // namespace laketend::cli
