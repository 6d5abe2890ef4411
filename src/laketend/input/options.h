#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace laketend::input {

// JSON is JSON Lines or one array of objects; Arrow is the IPC file or stream format.
enum class Format : uint8_t { kCsv, kJson, kParquet, kArrow };

enum class DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

// What a user can settle about a file. Whatever is left unset is worked out from the file.
struct Options {
  std::optional<Format> format;
  std::string encoding;  // a name that iconv knows
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::string> null_text;  // a further spelling of null in CSV, such as NA
};

// An option as users name it: `--NAME VALUE` on the command line, `?NAME=VALUE` in a request.
struct OptionSpelling {
  std::string_view name;
  std::string_view values;
  std::string_view help;
};

std::span<const OptionSpelling> option_spellings();

// kUsage for an unknown name or value.
void set_option(Options& options, std::string_view name, std::string_view value);

}  // namespace laketend::input
