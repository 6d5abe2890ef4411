#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "laketend/parquet/layout.h"

namespace laketend::parquet {

// What outputs take over from the files that they replace.
class Heritage {
 public:
  void learn(const SourceFile& file, const std::vector<Layout::Source>& sources);

  // That of most bytes, where every engine reads it; else Snappy.
  Codec codec() const;
  bool has_bloom_filter(size_t leaf) const { return leaf < bloom_filters_.size() && bloom_filters_[leaf]; }
  // Without it, Spark 3 refuses to guess the calendar of ancient dates that it could read before.
  const std::string& spark_version() const { return spark_version_; }

 private:
  std::map<Codec, uint64_t> codec_bytes_;
  std::vector<bool> bloom_filters_;
  std::string spark_version_;
};

}  // namespace laketend::parquet
