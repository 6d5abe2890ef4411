#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace laketend {

// Limits the requests in flight. As in TCP, the limit halves when the service pushes back, and grows by one
// for each limit's worth of requests that it accepts.
class Throttle {
 public:
  // The right to have one request in flight. Waits for its turn.
  class Permit {
   public:
    explicit Permit(Throttle& throttle);
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

    void report_pushback() { pushed_back_ = true; }

   private:
    Throttle& throttle_;
    uint64_t reductions_at_start_ = 0;
    bool pushed_back_ = false;
  };

  explicit Throttle(size_t highest_limit) : highest_limit_(highest_limit), limit_(highest_limit) {}

  size_t limit() const;

 private:
  size_t highest_limit_;
  size_t limit_;
  size_t in_flight_ = 0;
  size_t accepted_ = 0;
  uint64_t reductions_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace laketend
