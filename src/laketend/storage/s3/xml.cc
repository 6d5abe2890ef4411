#include "laketend/storage/s3/xml.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

#include "laketend/base/text.h"

namespace laketend::s3 {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLongestReference = 12;
constexpr auto kNamedCharacters = std::to_array<std::pair<std::string_view, char>>(
    {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}});

// Where `name` stands in the first tag that is `opener`, the name, and one of `enders`.
size_t find_tag(std::string_view xml, std::string_view opener, std::string_view name,
                std::string_view enders) {
  for (size_t at = xml.find(name); at != kNone; at = xml.find(name, at + 1)) {
    const size_t end = at + name.size();
    if (xml.substr(0, at).ends_with(opener) && end < xml.size() && enders.contains(xml[end])) return at;
  }
  return kNone;
}

std::string encode_utf8(uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const int tail = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  std::string bytes(1, static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail))));
  for (int i = tail - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
  return bytes;
}

// What "&`name`;" stands for.
std::optional<std::string> resolve_reference(std::string_view name) {
  for (const auto& [known, character] : kNamedCharacters) {
    if (name == known) return std::string(1, character);
  }
  if (!name.starts_with('#')) return std::nullopt;
  const bool hex = name.starts_with("#x");
  const char* const last = std::to_address(name.end());
  uint32_t code = 0;
  const auto [end, error] =
      std::from_chars(std::to_address(name.begin() + (hex ? 2 : 1)), last, code, hex ? 16 : 10);
  if (error != std::errc() || end != last || code > 0x10FFFF) return std::nullopt;
  return encode_utf8(code);
}

}  // namespace

std::optional<std::string_view> take_element(std::string_view& xml, std::string_view name) {
  const size_t open = find_tag(xml, "<", name, "> /\t\r\n");
  const size_t tag_end = xml.find('>', open);
  if (tag_end == kNone) return std::nullopt;
  const std::string_view rest = xml.substr(tag_end + 1);
  if (xml[tag_end - 1] == '/') {
    xml = rest;
    return std::string_view();
  }
  const size_t close = find_tag(rest, "</", name, ">");
  if (close == kNone) return std::nullopt;
  xml = rest.substr(close + name.size() + 1);
  return rest.substr(0, close - 2);
}

std::string element_text(std::string_view xml, std::string_view name) {
  std::string_view raw = find_element(xml, name).value_or("");
  std::string text;
  for (size_t at = raw.find('&'); at != kNone; at = raw.find('&')) {
    text += raw.substr(0, at);
    raw.remove_prefix(at + 1);
    const size_t end = raw.substr(0, kLongestReference).find(';');
    const auto resolved = end != kNone ? resolve_reference(raw.substr(0, end)) : std::nullopt;
    text += resolved.value_or("&");
    if (resolved) raw.remove_prefix(end + 1);
  }
  return text.append(raw);
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += "&#" + std::to_string(c) + ";";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

bool fits_in_xml(std::string_view text) {
  return is_valid_utf8(text) && std::ranges::none_of(text, [](unsigned char c) { return c < ' '; }) &&
         !text.contains("\uFFFE") && !text.contains("\uFFFF");
}

}  // namespace laketend::s3
