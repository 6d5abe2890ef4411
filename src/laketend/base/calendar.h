#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// ISO 8601 text in the proleptic Gregorian calendar.
namespace laketend {

// "2026-09-17", from days since 1970.
std::string format_date(int64_t days);
std::optional<int32_t> parse_date(std::string_view text);

// "2026-09-17T08:00:00.123", from microseconds since 1970, cut to `fraction_digits` (0 to 6). No zone.
std::string format_date_time(int64_t micros, int fraction_digits);

struct ParsedDateTime {
  int64_t micros;   // since 1970, less the offset if there was one
  bool has_offset;  // "Z", "+02:00", "+0200" or "+02"
};

// A date, then optionally "T" or a space, a time, and an offset.
std::optional<ParsedDateTime> parse_date_time(std::string_view text);

// "2026-09-17T08:00:00.123Z"
inline std::string format_utc_millis(int64_t millis) {
  return format_date_time(static_cast<int64_t>(static_cast<uint64_t>(millis) * 1000), 3) + "Z";
}

constexpr int64_t kMicrosPerDay = 86'400'000'000;

// Division that rounds down, as instants before 1970 need.
constexpr int64_t floor_divide(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

}  // namespace laketend
