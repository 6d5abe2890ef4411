#include "laketend/base/ids.h"

#include <array>

#include <fmt/format.h>
#include <unistd.h>

#include "laketend/base/error.h"

namespace laketend {
namespace {

void fill_with_entropy(void* bytes, size_t size) {
  if (getentropy(bytes, size) != 0) fail(ErrorKind::kFailed, "the system gives no random numbers");
}

}  // namespace

uint64_t random_bits() {
  uint64_t bits = 0;
  fill_with_entropy(&bits, sizeof bits);
  return bits;
}

std::string random_uuid() {
  std::array<char, 16> bytes{};
  fill_with_entropy(bytes.data(), bytes.size());
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return format_uuid({bytes.data(), bytes.size()});
}

std::string format_uuid(std::string_view bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<uint8_t>(bytes[i]));
  }
  return text;
}

}  // namespace laketend
