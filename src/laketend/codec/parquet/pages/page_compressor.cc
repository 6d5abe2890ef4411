#include "laketend/codec/parquet/pages/page_compressor.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "laketend/codec/parquet/format/compression.h"
#include "laketend/codec/parquet/format/snappy_words.h"
#include "laketend/codec/parquet/format/zstd_neighbours.h"

namespace laketend::parquet {
namespace {

constexpr size_t kPagesBetweenTrials = 32;

}  // namespace

bool PageCompressor::allows(Way way, bool is_plain) const {
  if (way == Way::kSnappyWords) return codec_ == Codec::kSnappy && is_plain && width_ == sizeof(uint64_t);
  if (codec_ != Codec::kZstd || level_) return false;
  return way == Way::kZstdLevel1 || (is_plain && may_share_with_neighbours(width_));
}

// Leaves the result in the arena's free room, and returns its size.
size_t PageCompressor::compress_by(Way way, std::string_view body, size_t first_value, Arena& arena) const {
  if (way == Way::kSnappyWords) {
    const size_t room = max_snappy_words_size(first_value, body.size() - first_value);
    return compress_snappy_words(body.substr(0, first_value), body.substr(first_value), arena.prepare(room));
  }
  const std::span<char> room = arena.prepare(max_compressed_size(codec_, body.size()));
  if (way == Way::kZstdNeighbours) return compress_zstd_neighbours(body, first_value, width_, room);
  return compress(codec_, body, room, way == Way::kZstdLevel1 ? 1 : level_);
}

std::string_view PageCompressor::compress_page(Choice& choice, std::string_view body,
                                               std::optional<size_t> first_value, Arena& arena) const {
  const auto size_by = [&](Way way) { return compress_by(way, body, first_value.value_or(0), arena); };
  if (choice.pages++ % kPagesBetweenTrials != 0) return arena.keep(size_by(choice.way));
  // The usual way comes last, so that all of them share one room.
  std::vector<std::pair<Way, size_t>> tried;
  for (const Way way : {Way::kSnappyWords, Way::kZstdNeighbours, Way::kZstdLevel1}) {
    if (allows(way, first_value.has_value())) tried.emplace_back(way, size_by(way));
  }
  const size_t usual = size_by(Way::kUsual);
  const size_t tolerated = usual + (usual / (codec_ == Codec::kSnappy ? 32 : 200));
  const auto quickest =
      std::ranges::find_if(tried, [&](const auto& each) { return each.second <= tolerated; });
  choice.way = quickest != tried.end() ? quickest->first : Way::kUsual;
  return arena.keep(usual);
}

std::string_view PageCompressor::compress_dictionary(std::string_view entries, Arena& arena) const {
  return arena.keep(compress_by(Way::kUsual, entries, 0, arena));
}

std::string_view PageCompressor::compress_packed(std::string_view body, Arena& arena) {
  return compress_page(for_packed_, body, std::nullopt, arena);
}

std::string_view PageCompressor::compress_plain(std::string_view body, size_t first_value, Arena& arena) {
  return compress_page(for_plain_, body, first_value, arena);
}

}  // namespace laketend::parquet
