#include "laketend/storage/throttle.h"

#include <algorithm>

namespace laketend {

Throttle::Permit::Permit(Throttle& throttle) : throttle_(throttle) {
  std::unique_lock lock(throttle_.mutex_);
  throttle_.freed_.wait(lock, [&] { return throttle_.in_flight_ < throttle_.limit_; });
  ++throttle_.in_flight_;
  reductions_at_start_ = throttle_.reductions_;
}

Throttle::Permit::~Permit() {
  const std::scoped_lock lock(throttle_.mutex_);
  // Requests that started before the last reduction say nothing about the new limit.
  const bool current = reductions_at_start_ == throttle_.reductions_;
  if (current && pushed_back_) {
    throttle_.limit_ = std::max<size_t>(throttle_.limit_ / 2, 1);
    throttle_.accepted_ = 0;
    ++throttle_.reductions_;
  } else if (current && ++throttle_.accepted_ >= throttle_.limit_) {
    throttle_.limit_ = std::min(throttle_.limit_ + 1, throttle_.highest_limit_);
    throttle_.accepted_ = 0;
    throttle_.freed_.notify_one();
  }
  --throttle_.in_flight_;
  throttle_.freed_.notify_one();
}

size_t Throttle::limit() const {
  const std::scoped_lock lock(mutex_);
  return limit_;
}

}  // namespace laketend
