#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "laketend/base/clock.h"
#include "laketend/base/memory_budget.h"
#include "laketend/base/threads.h"

namespace laketend {

// Told, from any thread, how far an activity on a table has come.
using ProgressListener = std::function<void(std::string_view activity, uint64_t done, uint64_t total)>;

struct RuntimeOptions {
  size_t threads = 0;         // 0: the cores that the process may use
  uint64_t memory_limit = 0;  // 0: half of the machine's or container's memory, at most 4 GB
  std::shared_ptr<Clock> clock = system_clock();
  ProgressListener progress;
};

// What all operations of a process share. It must outlive the stores and tables that were given it.
class Runtime {
 public:
  explicit Runtime(RuntimeOptions options = {});

  Clock& clock() const { return *clock_; }
  ThreadPool& pool() { return pool_; }
  MemoryBudget& memory() { return memory_; }

  void report_progress(std::string_view activity, uint64_t done, uint64_t total) const {
    if (progress_) progress_(activity, done, total);
  }

  // Safe in a signal handler. Operations stop at their next check and remove what they had written.
  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }
  void check_cancelled() const;

 private:
  std::shared_ptr<Clock> clock_;
  ProgressListener progress_;
  std::atomic<bool> cancelled_ = false;
  MemoryBudget memory_;
  ThreadPool pool_;
};

}  // namespace laketend
