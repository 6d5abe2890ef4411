#include "laketend/service/config/toml.h"

#include <algorithm>

#include <toml.hpp>

#include "laketend/base/error.h"
#include "laketend/base/text.h"

namespace laketend::service {
namespace {

TomlValue convert(const toml::value& value) {
  using Kind = TomlValue::Kind;
  TomlValue converted{.line = value.location().first_line_number()};
  if (value.is_string()) {
    converted.kind = Kind::kString;
    converted.text = value.as_string();
  } else if (value.is_integer()) {
    converted.kind = Kind::kInteger;
    converted.text = std::to_string(value.as_integer());
  } else if (value.is_boolean()) {
    converted.kind = Kind::kBoolean;
    converted.text = value.as_boolean() ? "true" : "false";
  } else if (value.is_array()) {
    converted.kind = Kind::kArray;
    for (const toml::value& item : value.as_array()) converted.items.push_back(convert(item));
  } else if (value.is_table()) {
    converted.kind = Kind::kTable;
    for (const auto& [key, item] : value.as_table()) converted.items.emplace_back(convert(item)).key = key;
    std::ranges::sort(converted.items, {}, &TomlValue::line);
  }
  return converted;
}

// What an editor or a web page puts into a file unseen. The library calls it only a bad format.
std::string_view unseen_cause(std::string_view text, size_t line) {
  if (text.contains('\0') || !is_valid_utf8(text)) return "the file is not in UTF-8; save it so";
  const std::vector<std::string_view> lines = split(text, '\n');
  if (line > lines.size() || !lines[line - 1].contains("\u00A0")) return {};
  return "the line has a no-break space; type a plain one";
}

}  // namespace

TomlValue parse_toml(const std::string& text, const std::string& file) {
  const auto parsed = toml::try_parse_str(text);
  if (parsed.is_ok()) return convert(parsed.unwrap());
  // The library's own rendering quotes the line, which may hold a password.
  const toml::error_info& error = parsed.unwrap_err().front();
  size_t line = 1;
  for (const auto& [place, remark] : error.locations()) line = std::max(line, place.first_line_number());
  std::string_view cause = error.title();
  if (cause.starts_with("toml::") && cause.contains(' ')) cause.remove_prefix(cause.find(' '));
  if (cause.contains("EOF is expected"))
    cause = "something follows the value; a size or a period needs quotes, as in \"512MB\"";
  if (const std::string_view unseen = unseen_cause(text, line); !unseen.empty()) cause = unseen;
  fail(ErrorKind::kUsage, "{}:{}: not valid TOML: {}", file, line, trim(cause));
}

}  // namespace laketend::service
