#include "laketend/base/value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "laketend/base/calendar.h"
#include "laketend/base/error.h"
#include "laketend/base/ids.h"
#include "laketend/base/text.h"

namespace laketend {
namespace {

using UInt128 = unsigned __int128;

constexpr std::string_view kEpochDay = "1970-01-01T";

template <typename Integer>
std::optional<Value> parse_within(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || !std::in_range<Integer>(*number)) return std::nullopt;
  return *number;
}

// Going through double would round twice.
std::optional<Value> parse_float(std::string_view text) {
  if (!parse_double(text)) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  float number = 0;
  const auto result = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  if (result.ec != std::errc()) return std::nullopt;
  return static_cast<double>(number);
}

std::optional<Value> parse_decimal(std::string_view text, int32_t precision, int32_t scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t shift = scale;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto exponent = parse_integer(text.substr(e + 1));
    if (!exponent || *exponent > 1000 || *exponent < -1000) return std::nullopt;
    shift += *exponent;
    text = text.substr(0, e);
  }
  std::string digits(text);
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= static_cast<int64_t>(digits.size() - point);
  }
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return Int128{0};
  for (; shift < 0 && digits.ends_with('0'); ++shift) digits.pop_back();
  if (shift < 0 || std::ssize(digits) + shift > std::min(precision, 38)) return std::nullopt;
  digits.append(shift, '0');
  Int128 unscaled = 0;
  for (const char digit : digits) unscaled = (unscaled * 10) + (digit - '0');
  return negative ? -unscaled : unscaled;
}

// The digits of a fraction beyond the sixth.
int64_t nanos_past_micros(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return 0;
  std::string fraction(text.substr(point + 1, text.find_first_not_of("0123456789", point + 1) - point - 1));
  fraction.resize(9, '0');
  return parse_integer(fraction.substr(6)).value_or(0);
}

std::optional<Value> parse_timestamp(std::string_view text, bool nanos) {
  const auto parsed = parse_date_time(text);
  if (!parsed) return std::nullopt;
  if (!nanos) return parsed->micros;
  const Int128 value = (Int128{parsed->micros} * 1000) + nanos_past_micros(text);
  if (value != static_cast<int64_t>(value)) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::optional<Value> parse_time(std::string_view text) {
  const auto parsed = parse_date_time(std::string(kEpochDay).append(text));
  if (!parsed || parsed->micros < 0 || parsed->micros >= kMicrosPerDay) return std::nullopt;
  return parsed->micros;
}

std::optional<Value> parse_uuid(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '-') continue;
    if (escaped.size() % 3 == 0) escaped += '%';
    escaped += c;
  }
  std::string bytes = percent_decode(escaped);
  if (bytes.size() != 16 || !equals_ignoring_case(format_uuid(bytes), text)) return std::nullopt;
  return bytes;
}

std::string format_nanos(int64_t nanos) {
  return fmt::format("{}{:03}", format_date_time(floor_divide(nanos, 1000), 6),
                     ((nanos % 1000) + 1000) % 1000);
}

std::string format_integer(Type type, int64_t number) {
  switch (type) {
    case Type::kDate:
      return format_date(number);
    case Type::kTime:
      return format_date_time(number, 6).substr(kEpochDay.size());
    case Type::kTimestamp:
      return format_date_time(number, 6) + "Z";
    case Type::kTimestampNtz:
      return format_date_time(number, 6);
    case Type::kTimestampNanos:
      return format_nanos(number) + "Z";
    case Type::kTimestampNtzNanos:
      return format_nanos(number);
    default:
      return std::to_string(number);
  }
}

std::string format_real(Type type, double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return type == Type::kFloat ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

}  // namespace

std::optional<Value> parse_value(const Field& field, std::string_view text) {
  switch (field.type) {
    case Type::kBoolean:
      return parse_boolean(text);
    case Type::kInt8:
      return parse_within<int8_t>(text);
    case Type::kInt16:
      return parse_within<int16_t>(text);
    case Type::kInt32:
      return parse_within<int32_t>(text);
    case Type::kInt64:
      return parse_integer(text);
    case Type::kFloat:
      return parse_float(text);
    case Type::kDouble:
      return parse_double(text);
    case Type::kDecimal:
      return parse_decimal(text, field.precision, field.scale);
    case Type::kDate:
      return parse_date(text).transform([](int64_t days) { return Value(days); });
    case Type::kTime:
      return parse_time(text);
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return parse_timestamp(text, false);
    case Type::kTimestampNanos:
    case Type::kTimestampNtzNanos:
      return parse_timestamp(text, true);
    case Type::kString:
    case Type::kBinary:
      return std::string(text);
    case Type::kFixed:
      return std::ssize(text) == field.precision ? std::optional<Value>(std::string(text)) : std::nullopt;
    case Type::kUuid:
      return parse_uuid(text);
    default:
      return std::nullopt;
  }
}

std::string format_value(const Field& field, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<int64_t>(&value)) return format_integer(field.type, *number);
  if (const auto* real = std::get_if<double>(&value)) return format_real(field.type, *real);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return format_decimal(*unscaled, field.scale);
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return field.type == Type::kUuid ? format_uuid(*bytes) : *bytes;
  }
  return "null";
}

std::strong_ordering compare_values(const Value& left, const Value& right) {
  const std::partial_ordering order = left <=> right;
  if (order == std::partial_ordering::unordered) {
    return std::isnan(std::get<double>(left)) <=> std::isnan(std::get<double>(right));
  }
  return std::is_gt(order) <=> std::is_lt(order);
}

std::string format_decimal(Int128 unscaled, int32_t scale) {
  const UInt128 magnitude = unscaled < 0 ? 0 - static_cast<UInt128>(unscaled) : unscaled;
  std::string digits = fmt::format("{:0{}}", magnitude, std::max(scale, 0) + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

Int128 decimal_from_bytes(std::string_view bytes) {
  if (bytes.size() > sizeof(Int128)) fail(ErrorKind::kCorrupt, "a decimal has {} bytes", bytes.size());
  UInt128 bits = !bytes.empty() && (bytes.front() & 0x80) != 0 ? ~UInt128{0} : 0;
  for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
  return static_cast<Int128>(bits);
}

std::string decimal_to_bytes(Int128 unscaled, size_t length) {
  if (length == 0) {
    length = 1;
    for (Int128 rest = unscaled >> 7; rest != 0 && rest != -1; rest >>= 8) ++length;
  }
  std::string bytes(length, '\0');
  for (size_t i = length; i-- > 0; unscaled >>= 8) bytes[i] = static_cast<char>(unscaled);
  return bytes;
}

}  // namespace laketend
