#include "laketend/base/clock.h"

#include <thread>

namespace laketend {
namespace {

class SystemClock final : public Clock {
 public:
  Timestamp now() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  void sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

std::shared_ptr<Clock> system_clock() {
  static const auto clock = std::make_shared<SystemClock>();
  return clock;
}

}  // namespace laketend
