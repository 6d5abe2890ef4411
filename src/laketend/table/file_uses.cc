#include "laketend/table/file_uses.h"

#include <algorithm>

namespace laketend {
namespace {

void append_ranges(std::vector<VersionRange>& ranges, std::span<const VersionRange> more) {
  for (const VersionRange range : more) {
    if (range.begin >= range.end) continue;
    if (!ranges.empty() && range.begin <= ranges.back().end && ranges.back().begin <= range.end) {
      ranges.back() = {std::min(range.begin, ranges.back().begin), std::max(range.end, ranges.back().end)};
    } else {
      ranges.push_back(range);
    }
  }
}

}  // namespace

void extend_ranges(std::vector<VersionRange>& ranges, uint32_t position) {
  const VersionRange range{position, position + 1};
  append_ranges(ranges, {&range, 1});
}

bool FileUse::used_by(size_t position) const {
  return std::ranges::any_of(
      versions, [&](VersionRange range) { return range.begin <= position && position < range.end; });
}

void FileUses::add(std::string location, std::optional<uint64_t> size,
                   std::span<const VersionRange> versions) {
  FileUse& use = files[std::move(location)];
  append_ranges(use.versions, versions);
  if (size) use.size = size;
  use.essential = true;
}

void FileUses::add_optional(std::string location, std::span<const VersionRange> versions) {
  append_ranges(files[std::move(location)].versions, versions);
}

void FileUses::add_released(std::string location, Timestamp time) {
  FileUse& use = files[std::move(location)];
  use.released = std::max(use.released.value_or(time), time);
}

}  // namespace laketend
