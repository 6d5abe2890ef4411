#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "laketend/codec/parquet/codec.h"
#include "laketend/codec/parquet/pages/encoded_chunk.h"

namespace laketend::parquet {

// Compresses the pages of one column chunk. Snappy and zstd have quicker ways than the usual one, which suit
// some data only. Now and then a page tries them, and the quickest that is about as small serves until the
// next trial.
class PageCompressor {
 public:
  // `width` is that of a PLAIN value. A `level` rules out the quicker ways.
  PageCompressor(Codec codec, std::optional<int> level, size_t width)
      : codec_(codec), level_(level), width_(width) {}

  // Each returns a view into `arena`.
  std::string_view compress_dictionary(std::string_view entries, Arena& arena) const;
  // Levels, and then indices or booleans.
  std::string_view compress_packed(std::string_view body, Arena& arena);
  // Levels, and from `first_value` on PLAIN values.
  std::string_view compress_plain(std::string_view body, size_t first_value, Arena& arena);

 private:
  enum class Way : uint8_t { kUsual, kSnappyWords, kZstdNeighbours, kZstdLevel1 };
  struct Choice {
    Way way = Way::kUsual;
    size_t pages = 0;
  };

  // The values start at `first_value`, if they are PLAIN.
  std::string_view compress_page(Choice& choice, std::string_view body, std::optional<size_t> first_value,
                                 Arena& arena) const;
  bool allows(Way way, bool is_plain) const;
  size_t compress_by(Way way, std::string_view body, size_t first_value, Arena& arena) const;

  Codec codec_;
  std::optional<int> level_;
  size_t width_;
  Choice for_packed_;
  Choice for_plain_;
};

}  // namespace laketend::parquet
