#include "laketend/cli/rewrite_commands.h"

#include "laketend/cli/commands.h"
#include "laketend/cli/values.h"

namespace laketend::cli {

ops::OptimizeOptions optimize_options(const Arguments& arguments) {
  ops::OptimizeOptions options{.z_order_columns = arguments.all("--z-order-column"),
                               .sort_columns = arguments.all("--sort-column"),
                               .where = text_flag(arguments, "--where"),
                               .target_size = size_flag(arguments, "--target-size", 1),
                               .verify = arguments.has("--verify"),
                               .dry_run = arguments.has("--dry-run")};
  options.max_bytes = size_flag(arguments, "--max-bytes", 1);
  if (!options.z_order_columns.empty() && !options.sort_columns.empty()) {
    fail(ErrorKind::kUsage, "rows have one order; give either --z-order-column or --sort-column");
  }
  if (const auto codec = arguments.text("--compression")) {
    options.compression = parquet::parse_codec(*codec);
    if (!options.compression) {
      fail(ErrorKind::kUsage, "--compression: '{}' is not one of snappy, zstd, gzip, brotli, lz4 and none",
           *codec);
    }
  }
  return options;
}

Command optimize_command() {
  return on_tables(
      {.name = "optimize",
       .summary = "Merge small files, or cluster rows; deletes nothing",
       .details =
           "Bin-packs each partition and rewrites files with many deleted rows, while other engines go on "
           "writing. A second run does nothing. The old files stay until vacuum removes them.",
       .parameters =
           {{"--z-order-column", "COLUMN", "Z-order by this column; repeat for more", true},
            {"--sort-column", "COLUMN", "Sort by this column; repeat for more", true},
            {"--where", "FILTER", "Only partitions that match this SQL condition"},
            {"--target-size", "SIZE", "Of new files (default: the table's setting, else 256MB)"},
            {"--compression", "CODEC",
             "snappy, zstd, gzip, brotli, lz4 or none (default: the table's setting, else the inputs')"},
            {"--max-bytes", "SIZE", "Rewrite at most this much, and leave the rest for a later run"},
            {"--verify", "", "Compare a checksum of every value before committing"},
            dry_run_parameter()},
       .examples = {"optimize ./events",
                    "optimize s3://lake/events --where \"day >= '2026-09-01'\" --dry-run",
                    "optimize events -b s3://lake --z-order-column user_id --z-order-column country"}},
      optimize_options);
}

Command checkpoint_command() {
  return on_tables(
      {.name = "checkpoint",
       .summary = "Pack metadata, so that the table opens faster",
       .details = "On Delta, writes a checkpoint and removes log files past delta.logRetentionDuration that "
                  "no pin needs. On Iceberg, rewrites manifests.",
       .parameters = {{"--keep-log", "", "Remove no expired log file"}},
       .examples = {"checkpoint ./events"}},
      [](const Arguments& arguments) {
        return CheckpointRequest{.delete_expired = !arguments.has("--keep-log")};
      });
}

}  // namespace laketend::cli
