#include "laketend/base/runtime.h"

#include <algorithm>
#include <fstream>

#include <sched.h>
#include <unistd.h>

#include "laketend/base/error.h"
#include "laketend/base/units.h"

namespace laketend {
namespace {

size_t usable_cores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

uint64_t default_memory_limit() {
  uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t container = 0; std::ifstream(path) >> container) memory = std::min(memory, container);
  }
  return std::min(memory / 2, 4 * kGiB);
}

}  // namespace

Runtime::Runtime(RuntimeOptions options)
    : clock_(std::move(options.clock)),
      progress_(std::move(options.progress)),
      memory_(options.memory_limit > 0 ? options.memory_limit : default_memory_limit()),
      pool_(options.threads > 0 ? options.threads : usable_cores()) {}

void Runtime::check_cancelled() const {
  if (cancelled_) fail(ErrorKind::kInterrupted, "interrupted");
}

}  // namespace laketend
