#pragma once

#include <cstdint>
#include <memory>

#include "laketend/storage/store.h"

namespace laketend {

// A reader that can also lend the system's own cached pages, which saves a copy and the memory for it.
class MappingReader : public FileReader {
 public:
  // The start of the range, valid while the pointer is held. Null where read() must be used instead, which
  // includes every failure.
  virtual std::shared_ptr<const char> map(uint64_t offset, uint64_t length) = 0;
};

}  // namespace laketend
