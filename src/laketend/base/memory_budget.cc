#include "laketend/base/memory_budget.h"

#include <algorithm>

namespace laketend {

MemoryBudget::Reservation MemoryBudget::reserve(uint64_t bytes) {
  bytes = std::min(bytes, limit_);
  std::unique_lock lock(mutex_);
  const uint64_t ticket = next_ticket_++;
  changed_.wait(lock, [&] { return serving_ == ticket && reserved_ + bytes <= limit_; });
  ++serving_;
  reserved_ += bytes;
  changed_.notify_all();
  return {this, Release{bytes}};
}

void MemoryBudget::Release::operator()(MemoryBudget* budget) const {
  const std::scoped_lock lock(budget->mutex_);
  budget->reserved_ -= bytes;
  budget->changed_.notify_all();
}

}  // namespace laketend
