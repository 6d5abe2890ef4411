#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "laketend/cluster/keyed_batch.h"
#include "laketend/storage/posix_file.h"

namespace laketend::cluster {

// Batches of one schema in a temporary file. Thread-safe.
class SpillFile {
 public:
  struct Position {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  Position write(const arrow::RecordBatch& batch);
  Batch read(Position position) const;

 private:
  std::mutex mutex_;
  std::unique_ptr<PosixFile> file_;  // made when first needed
  std::shared_ptr<arrow::Schema> schema_;
  uint64_t size_ = 0;
};

}  // namespace laketend::cluster
