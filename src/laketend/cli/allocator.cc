// Small objects come from mimalloc, since glibc's allocator takes a sixth of the time on a large log. Buffers
// stay with glibc: mimalloc holds freed ones back, which would take the process far past --memory-limit.

#include <cstdlib>
#include <new>

#include <mimalloc.h>

namespace {

constexpr std::size_t kLargestObject = 8192;

}  // namespace

void* operator new(std::size_t size) {
  void* const memory = size <= kLargestObject ? mi_malloc(size) : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  if (mi_is_in_heap_region(memory)) {
    mi_free(memory);
  } else {
    std::free(memory);
  }
}

void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
