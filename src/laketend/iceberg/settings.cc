#include "laketend/iceberg/settings.h"

#include <algorithm>
#include <vector>

#include "laketend/base/error.h"
#include "laketend/base/text.h"

namespace laketend::iceberg {
namespace {

constexpr std::string_view kCodecKey = "write.parquet.compression-codec";

const std::string* find(const Properties& properties, std::string_view key) {
  const auto found = properties.find(std::string(key));
  return found == properties.end() ? nullptr : &found->second;
}

[[noreturn]] void reject(std::string_view key, std::string_view value, std::string_view expected) {
  fail(ErrorKind::kRefused, "the table property {} cannot be '{}'; set it to {}", key, value, expected);
}

}  // namespace

std::optional<int64_t> NumberSetting::in(const Properties& properties) const {
  const std::string* text = find(properties, key);
  if (text == nullptr) return std::nullopt;
  const auto number = parse_integer(*text);
  if (!number || *number < minimum) reject(key, *text, "a whole number from " + std::to_string(minimum));
  return number;
}

std::optional<bool> FlagSetting::in(const Properties& properties) const {
  const std::string* text = find(properties, key);
  if (text == nullptr) return std::nullopt;
  if (equals_ignoring_case(*text, "true")) return true;
  if (!equals_ignoring_case(*text, "false")) reject(key, *text, "true or false");
  return false;
}

int64_t previous_versions_limit(const Properties& properties) {
  return std::max<int64_t>(1, kPreviousVersionsMax.in(properties).value_or(kDefaultPreviousVersions));
}

std::optional<parquet::Codec> data_codec(const Properties& properties) {
  const std::string* text = find(properties, kCodecKey);
  if (text == nullptr) return std::nullopt;
  const auto codec = parquet::parse_codec(*text);
  if (!codec) reject(kCodecKey, *text, "zstd, snappy, gzip, brotli, lz4 or uncompressed");
  return codec;
}

void check_settable(const Properties& changes) {
  std::vector<std::string> known{std::string(kCodecKey)};
  data_codec(changes);
  for (const NumberSetting& setting :
       {kMaxSnapshotAge, kMinSnapshotsToKeep, kMaxRefAge, kPreviousVersionsMax, kTargetFileSize,
        kManifestTargetSize, kManifestsToMerge, kCommitRetries}) {
    setting.in(changes);
    known.emplace_back(setting.key);
  }
  for (const FlagSetting& setting : {kGcEnabled, kDeleteAfterCommit}) {
    setting.in(changes);
    known.emplace_back(setting.key);
  }
  Properties others = changes;
  for (const std::string& key : known) others.erase(key);
  if (!others.empty()) {
    fail(ErrorKind::kRefused, "{} is not a maintenance property of Iceberg tables; these are: {}",
         others.begin()->first, join(known, ", "));
  }
}

}  // namespace laketend::iceberg
