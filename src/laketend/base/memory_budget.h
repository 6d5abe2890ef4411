#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

namespace laketend {

// Shares the memory limit between the jobs of a process. A job reserves its working set before it starts
// and sizes its buffers to fit; it holds one reservation at a time, so waiting cannot deadlock.
class MemoryBudget {
 public:
  struct Release {
    uint64_t bytes;
    void operator()(MemoryBudget* budget) const;
  };
  using Reservation = std::unique_ptr<MemoryBudget, Release>;

  explicit MemoryBudget(uint64_t limit) : limit_(limit) {}

  uint64_t limit() const { return limit_; }

  // Waits its turn, then until the bytes are free. More than the limit counts as the whole limit.
  [[nodiscard]] Reservation reserve(uint64_t bytes);

 private:
  uint64_t limit_;
  uint64_t reserved_ = 0;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace laketend
