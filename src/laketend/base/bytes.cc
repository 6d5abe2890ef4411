#include "laketend/base/bytes.h"

#include <libdeflate.h>

namespace laketend {

uint32_t crc32(std::string_view bytes, uint32_t previous) {
  return bytes.empty() ? previous : libdeflate_crc32(previous, bytes.data(), bytes.size());
}

}  // namespace laketend
