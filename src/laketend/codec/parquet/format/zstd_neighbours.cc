#include "laketend/codec/parquet/format/zstd_neighbours.h"

#include <algorithm>
#include <bit>
#include <memory>

// zstd takes matches from its caller only through this part of its interface.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "laketend/base/bytes.h"
#include "laketend/base/error.h"
#include "laketend/base/raw_vector.h"

namespace laketend::parquet {
namespace {

constexpr uint32_t kComparedBytes = sizeof(uint64_t);
constexpr uint32_t kFarthestNeighbour = 512;  // within zstd's smallest window

class Matches {
 public:
  void add(uint32_t start, uint32_t length, uint32_t distance) {
    if (length < ZSTD_MINMATCH_MIN) return;
    matches_.push_back({.offset = distance, .litLength = start - end_, .matchLength = length});
    end_ = start + length;
  }

  std::span<const ZSTD_Sequence> all() const { return matches_; }

 private:
  RawVector<ZSTD_Sequence> matches_;
  uint32_t end_ = 0;
};

uint64_t differences(std::string_view page, size_t at, size_t distance) {
  return load_little_endian<uint64_t>(&page[at]) ^ load_little_endian<uint64_t>(&page[at - distance]);
}

Matches match_high_bytes(std::string_view page, uint32_t first) {
  Matches matches;
  for (uint32_t at = first + kComparedBytes; at + kComparedBytes <= page.size(); at += kComparedBytes) {
    const uint32_t shared = std::countl_zero(differences(page, at, kComparedBytes)) / 8;
    matches.add(at + kComparedBytes - shared, shared, kComparedBytes);
  }
  return matches;
}

Matches match_first_bytes(std::string_view page, uint32_t first, uint32_t width) {
  Matches matches;
  for (uint32_t at = first, previous = 0; at + kComparedBytes <= page.size(); at += previous) {
    const uint32_t size = width > 0 ? width : sizeof(uint32_t) + load_little_endian<uint32_t>(&page[at]);
    if (previous > 0 && previous <= kFarthestNeighbour) {
      const uint32_t shared = std::countr_zero(differences(page, at, previous)) / 8;
      matches.add(at, std::min(shared, size), previous);
    }
    previous = size;
  }
  return matches;
}

size_t unless_zstd_failed(size_t result) {
  if (ZSTD_isError(result) != 0) fail(ErrorKind::kFailed, "zstd failed: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

bool may_share_with_neighbours(size_t width) { return width == 0 || width >= kComparedBytes; }

size_t compress_zstd_neighbours(std::string_view page, size_t first_value, size_t width,
                                std::span<char> out) {
  const Matches matches = width == kComparedBytes ? match_high_bytes(page, first_value)
                                                  : match_first_bytes(page, first_value, width);
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  unless_zstd_failed(ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters));
  unless_zstd_failed(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1));
  unless_zstd_failed(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, ZSTD_MINMATCH_MIN));
  return unless_zstd_failed(ZSTD_compressSequences(context.get(), out.data(), out.size(),
                                                   matches.all().data(), matches.all().size(), page.data(),
                                                   page.size()));
}

}  // namespace laketend::parquet
