#pragma once

#include "laketend/base/clock.h"

namespace laketend {

class Runtime;

// Counts the attempts at one request and waits between them: a random time below a ceiling that doubles.
class Backoff {
 public:
  static constexpr Duration kFirstCeiling{100};
  static constexpr Duration kHighestCeiling{10'000};

  Backoff(Runtime& runtime, int max_attempts) : runtime_(runtime), max_attempts_(max_attempts) {}

  // Call after a failed attempt. False, without delay, if it was the last or the user has cancelled.
  bool wait_for_retry();
  int attempts() const { return attempts_; }

 private:
  Runtime& runtime_;
  int max_attempts_;
  int attempts_ = 1;
  Duration ceiling_ = kFirstCeiling;
};

}  // namespace laketend
