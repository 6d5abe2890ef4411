#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "laketend/cluster/spill_file.h"

namespace laketend {
class Runtime;
}

namespace laketend::cluster {

// Sorts keyed batches in about `memory` bytes: sorted runs stay in memory while they fit, go to disk after
// that, and are merged at the end.
class ExternalSort {
 public:
  ExternalSort(Runtime& runtime, uint64_t memory);

  // Thread-safe. The caller that fills a run sorts it.
  void add(Batch keyed);
  // Gives the rows in order, without their keys.
  void finish(const std::function<void(const Batch&)>& sink);

 private:
  struct Block {
    Batch batch;  // null if it is on disk
    SpillFile::Position position;
    uint64_t size = 0;
  };
  using Run = std::deque<Block>;
  class Merge;

  void add_run(std::vector<Batch> batches, uint64_t size);
  void append_blocks(const Batch& sorted, bool spill, Run& run);
  void reduce_runs();

  Runtime& runtime_;
  uint64_t memory_;
  uint64_t run_size_;
  SpillFile spill_;
  std::mutex mutex_;
  uint64_t block_size_ = 0;
  std::vector<Batch> pending_;
  uint64_t pending_size_ = 0;
  uint64_t resident_size_ = 0;
  std::deque<Run> runs_;
};

}  // namespace laketend::cluster
