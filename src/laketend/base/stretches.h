#pragma once

#include <algorithm>
#include <cstddef>

#include "laketend/base/threads.h"

namespace laketend {

// Calls work(index) in the pool, for work too slight to be handed out an index at a time.
template <typename Work>
void for_each_in_stretches(ThreadPool& pool, size_t count, const Work& work) {
  constexpr size_t kStretch = 4096;
  const auto run = [&](size_t stretch) {
    for (size_t i = stretch * kStretch; i < std::min(count, (stretch + 1) * kStretch); ++i) work(i);
  };
  if (count <= kStretch) return run(0);
  pool.for_each((count + kStretch - 1) / kStretch, run);
}

}  // namespace laketend
