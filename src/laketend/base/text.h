#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laketend {

// Case is ASCII case.
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The whole text must be the number.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_double(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);

// Decodes %XX once; "+" and malformed escapes stay as they are.
std::string percent_decode(std::string_view text);
// Encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

bool is_valid_utf8(std::string_view text);

// A lower bound of valid UTF-8 `text` that has at most `code_points` characters.
std::string_view utf8_prefix(std::string_view text, size_t code_points);
// An upper bound of the same length, where one exists.
std::optional<std::string> utf8_upper_bound(std::string_view text, size_t code_points);
// The same for bytes.
std::optional<std::string> binary_upper_bound(std::string_view bytes, size_t length);

}  // namespace laketend
