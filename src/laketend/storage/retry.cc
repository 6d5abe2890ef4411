#include "laketend/storage/retry.h"

#include <algorithm>

#include "laketend/base/ids.h"
#include "laketend/base/runtime.h"

namespace laketend {

bool Backoff::wait_for_retry() {
  if (attempts_ >= max_attempts_) return false;
  constexpr Duration kCancellationCheck{100};
  Duration rest(random_bits() % ceiling_.count());
  for (; rest > Duration::zero() && !runtime_.cancelled(); rest -= kCancellationCheck) {
    runtime_.clock().sleep(std::min(rest, kCancellationCheck));
  }
  if (runtime_.cancelled()) return false;
  ceiling_ = std::min(ceiling_ * 2, kHighestCeiling);
  ++attempts_;
  return true;
}

}  // namespace laketend
