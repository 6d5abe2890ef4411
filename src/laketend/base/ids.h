#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace laketend {

// From the system's entropy, so that processes and their forks never repeat each other.
uint64_t random_bits();
std::string random_uuid();

// Spells 16 bytes as 8-4-4-4-12 hex digits.
std::string format_uuid(std::string_view bytes);

}  // namespace laketend
