#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "laketend/codec/parquet/pages/bloom_filter.h"
#include "laketend/codec/parquet/pages/dictionary.h"
#include "laketend/codec/parquet/pages/encoded_chunk.h"
#include "laketend/codec/parquet/pages/level_buffer.h"
#include "laketend/codec/parquet/pages/page_compressor.h"
#include "laketend/codec/parquet/schema/layout.h"

namespace laketend::parquet {

enum class DictionaryUse : uint8_t {
  kNo,
  kOnTrial,  // until the first page shows whether it pays
  kYes,
};

struct ChunkOptions {
  Codec codec = Codec::kSnappy;
  DictionaryUse dictionary = DictionaryUse::kOnTrial;
  std::optional<int> compression_level;
  std::optional<BloomFilterSpec> bloom_filter;
  size_t expected_values = 0;

  // What the spec asks of a leaf's chunks.
  static ChunkOptions of(const OutputSpec& spec, const Leaf& leaf, Codec codec,
                         bool inputs_have_bloom_filter);
};

// Builds one column chunk from values, dictionary indices and finished pages. As readers expect, the pages
// that use the dictionary come first: once it is given up, it stays so.
class ChunkBuilder {
 public:
  // Callers hand over about this much at a time, and pages end only between calls.
  static constexpr size_t kSliceSlots = 4096;
  static constexpr size_t kSliceBytes = size_t{256} * 1024;
  static size_t slice_slots(size_t value_size) {
    return std::clamp<size_t>(kSliceBytes / std::max<size_t>(value_size, 1), 1, kSliceSlots);
  }

  ChunkBuilder(const Leaf& leaf, const ChunkOptions& options);

  const Leaf& leaf() const { return leaf_; }
  Codec codec() const { return chunk_.codec; }
  // Whether bytes that another writer compressed may be kept.
  bool copies_pages() const { return copies_pages_; }
  bool uses_dictionary() const { return uses_dictionary_; }
  int64_t rows() const { return rows_; }
  // About what the chunk would take if it ended now.
  uint64_t size() const;

  // Without `bounds`, they are computed.
  void append_values(const Levels& levels, PlainValues values, const Bounds* bounds = nullptr);

  // Ends the page if it is full, and says whether `next` may come through the two methods below.
  bool takes_indices(const Levels& next);
  // Adds entries, and gives the index of each.
  void intern(PlainValues entries, uint32_t* indices) { dictionary_.intern(entries, indices); }
  // `translation` turns each index into one that intern() gave.
  void append_indices(const Levels& levels, std::span<const uint32_t> indices, const uint32_t* translation,
                      const Bounds& bounds);

  // The next two give up the dictionary. They take whole rows, and bytes in our codec that outlive the chunk.
  void append_page(const Page& page, PageSummary summary);
  void append_compressed_values(const LevelBuffer& levels, std::string_view compressed, size_t size,
                                PageSummary summary);
  // A Bloom filter must be shown the values that those two keep hidden.
  bool has_bloom_filter() const { return bloom_filter_.has_value(); }
  void add_to_bloom_filter(PlainValues values);

  EncodedChunk finish();

 private:
  void note(const Levels& levels, size_t values, const Bounds& bounds);
  void end_page_if_full(const Levels& next);
  void end_page();
  void judge_dictionary(size_t expected_values);
  void give_up_dictionary();

  const Leaf& leaf_;
  bool copies_pages_;
  PageCompressor compressor_;
  size_t expected_values_;
  bool uses_dictionary_;
  bool dictionary_judged_;
  bool has_dictionary_pages_ = false;
  Dictionary dictionary_;
  std::optional<BloomFilterBuilder> bloom_filter_;
  EncodedChunk chunk_;
  uint64_t finished_size_ = 0;
  int64_t rows_ = 0;

  // The page in the making. It has indices or values, never both.
  LevelBuffer levels_;
  RawVector<uint32_t> indices_;
  Bytes values_;
  PageSummary summary_;
  Bytes scratch_;
};

}  // namespace laketend::parquet
