#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "laketend/base/clock.h"

namespace laketend {

// 48 bits of milliseconds and 80 further bits. Its text sorts as its number does.
struct Ulid {
  unsigned __int128 bits = 0;

  // Random, with room above it for all the entries of a millisecond.
  static Ulid at(Timestamp time);
  static std::optional<Ulid> parse(std::string_view text);
  std::string text() const;

  Ulid operator+(int64_t steps) const { return {bits + steps}; }
  auto operator<=>(const Ulid&) const = default;
};

}  // namespace laketend
