#include "laketend/base/ulid.h"

#include <algorithm>
#include <cctype>

#include "laketend/base/ids.h"

namespace laketend {
namespace {

constexpr std::string_view kDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr size_t kLength = 26;
constexpr int64_t kLastMillisecond = (int64_t{1} << 48) - 1;

}  // namespace

Ulid Ulid::at(Timestamp time) {
  const auto millis = static_cast<uint64_t>(std::clamp<int64_t>(to_millis(time), 0, kLastMillisecond));
  const unsigned __int128 high = (millis << 16) | (random_bits() & 0x7FFF);
  return {(high << 64) | random_bits()};
}

std::optional<Ulid> Ulid::parse(std::string_view text) {
  if (text.size() != kLength || text.front() > '7') return std::nullopt;
  Ulid ulid;
  for (const unsigned char character : text) {
    const size_t digit = kDigits.find(static_cast<char>(std::toupper(character)));
    if (digit == std::string_view::npos) return std::nullopt;
    ulid.bits = (ulid.bits << 5) | digit;
  }
  return ulid;
}

std::string Ulid::text() const {
  std::string text(kLength, '0');
  for (size_t i = 0; i < kLength; ++i)
    text[kLength - 1 - i] = kDigits[static_cast<size_t>(bits >> (5 * i)) & 31];
  return text;
}

}  // namespace laketend
