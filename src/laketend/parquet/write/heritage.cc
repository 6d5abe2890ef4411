#include "laketend/parquet/write/heritage.h"

#include <algorithm>

#include "laketend/parquet/format/writer_quirks.h"
#include "laketend/parquet/source_file.h"

namespace laketend::parquet {

void Heritage::learn(const SourceFile& file, const std::vector<Layout::Source>& sources) {
  const Footer& footer = file.footer();
  bloom_filters_.resize(sources.size());
  for (const RowGroupMeta& group : footer.row_groups) {
    for (const ChunkMeta& chunk : group.chunks) codec_bytes_[chunk.codec] += chunk.pages.length;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (const auto leaf = sources[i].leaf; leaf && group.chunks[*leaf].has_bloom_filter)
        bloom_filters_[i] = true;
    }
  }
  if (spark_version_.empty() && !uses_legacy_calendar(footer)) {
    spark_version_ = footer.value_of(kSparkVersionKey).value_or("");
  }
}

Codec Heritage::codec() const {
  const auto most =
      std::ranges::max_element(codec_bytes_, {}, [](const auto& entry) { return entry.second; });
  const bool usable =
      most != codec_bytes_.end() && most->first != Codec::kLzo && most->first != Codec::kLz4Hadoop;
  return usable ? most->first : Codec::kSnappy;
}

}  // namespace laketend::parquet
