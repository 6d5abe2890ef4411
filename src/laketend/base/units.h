#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "laketend/base/clock.h"

namespace laketend {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

// "30d", "12h", "90m", "45s", "250ms" or plain milliseconds. Anything else is a usage error.
Duration parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// "256MB", "1.5g", "64KiB" or plain bytes; units are powers of 1024. Anything else is a usage error.
uint64_t parse_size(std::string_view text);
std::string format_size(uint64_t bytes);

// "1,234,567"
std::string format_count(int64_t count);
// "1 file", "2,000 files"
std::string count_of(int64_t count, std::string_view noun);

}  // namespace laketend
