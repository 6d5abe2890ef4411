#include "laketend/cli/commands.h"
#include "laketend/cli/session.h"
#include "laketend/cli/values.h"

namespace laketend::cli {
namespace {

ops::ScanFormat scan_format(const Arguments& arguments, const Settings& settings) {
  const std::string name = arguments.text("--format").value_or(settings.json ? "jsonl" : "csv");
  if (name == "csv") return ops::ScanFormat::kCsv;
  if (name == "jsonl") return ops::ScanFormat::kJsonLines;
  if (name != "arrow" && name != "parquet") {
    fail(ErrorKind::kUsage, "--format: '{}' is not one of csv, jsonl, arrow and parquet", name);
  }
  if (Console::prints_to_terminal())
    fail(ErrorKind::kUsage, "{} is binary; send it to a file or a pipe", name);
  return name == "arrow" ? ops::ScanFormat::kArrow : ops::ScanFormat::kParquet;
}

int run_scan(const Arguments& arguments, Console& console) {
  const auto table = arguments.text("table");
  if (!table || arguments.has("--all"))
    fail(ErrorKind::kUsage, "scan reads one table; name it, without --all");
  Session session(arguments, console);
  bool began = false;
  const ops::ScanOptions options{.version = version_flag(arguments, "--as-of-version"),
                                 .format = scan_format(arguments, session.settings()),
                                 .sink = [&](std::string_view bytes) {
                                   began = true;
                                   console.print(bytes);
                                   if (console.reader_left())
                                     fail(ErrorKind::kInterrupted, "the reader left");
                                 }};
  const ops::Report report = ops::run_request(session.runtime(), session.settings().source, *table, options);
  // As with `scan | head`: the reader has all that it wanted.
  if (console.reader_left()) return 0;
  // A report among the rows would be taken for one of them.
  if (report.error && !began) {
    session.show(report);
  } else {
    session.show_troubles(report);
  }
  return report.exit_status();
}

}  // namespace

Command info_command() {
  return on_tables(
      {.name = "info",
       .summary = "Show a table's health and what to run next",
       .details = "Reads no data file and changes nothing. With --all, ranks the tables by need.",
       .examples = {"info ./events", "info --all -b s3://lake",
                    "info shop.orders --catalog sqlite:///catalog.db"}},
      [](const Arguments&) { return ops::InfoOptions{}; });
}

Command history_command() {
  return on_tables(
      {.name = "history",
       .summary = "List versions, their pins, and whether each can still be read",
       .details = "Newest first. A version is readable, expired (retention took its files), or damaged.",
       .examples = {"history ./events", "history events -b s3://lake -o json"}},
      [](const Arguments&) { return ops::HistoryOptions{}; });
}

Command check_command() {
  return on_tables(
      {.name = "check",
       .summary = "Verify that every retained version's files exist at their recorded size",
       .details = "Exits with 1 if it finds damage. Versions that retention expired are no damage.",
       .parameters = {{"--deep", "", "Also decode the data files"}},
       .examples = {"check ./events --deep", "check --all -b s3://lake"}},
      [](const Arguments& arguments) { return ops::CheckOptions{.deep = arguments.has("--deep")}; });
}

Command scan_command() {
  return {
      .name = "scan",
      .summary = "Write a table's rows to standard output",
      .parameters = {table_parameter(),
                     {"--as-of-version", "V", "Read this version or snapshot (default: the newest)"},
                     {"--format", "FORMAT",
                      "csv, jsonl, arrow (an IPC stream) or parquet (default: csv; with -o json, jsonl)"}},
      .examples = {"scan ./events | head",
                   "scan ./events --as-of-version 41 --format parquet > events.parquet"},
      .run = run_scan};
}

}  // namespace laketend::cli
