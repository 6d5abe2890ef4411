#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "laketend/parquet/row_reader.h"
#include "laketend/parquet/source_file.h"

namespace parquet {
class FileMetaData;
}

namespace laketend::parquet {

// A source file as Arrow's Parquet reader decodes it, in the file's own types. Thread-safe.
class ArrowFile {
 public:
  explicit ArrowFile(const SourceFile& source) : source_(source) {}

  // Gives batches of a few megabytes, with the top-level columns that hold these leaves, which must ascend.
  // `loaded` holds their chunks; without it they are fetched, or streamed if they are very large.
  void read(size_t row_group, const std::vector<int>& leaves, const LoadedRanges* loaded,
            const BatchSink& sink) const;

 private:
  const std::shared_ptr<::parquet::FileMetaData>& metadata() const;

  const SourceFile& source_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<::parquet::FileMetaData> metadata_;
};

}  // namespace laketend::parquet
