#pragma once

#include <atomic>

#include "laketend/base/clock.h"

namespace laketend::test {

// Moves only when told to; sleeping advances it at once.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Timestamp start = system_clock()->now()) : millis_(to_millis(start)) {}

  Timestamp now() const override { return from_millis(millis_); }
  void sleep(Duration duration) override { advance(duration); }
  void advance(Duration duration) { millis_ += duration.count(); }

 private:
  std::atomic<int64_t> millis_;
};

}  // namespace laketend::test
