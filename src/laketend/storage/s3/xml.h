#pragma once

#include <optional>
#include <string>
#include <string_view>

// The XML of S3's responses, in which no element contains another of its own name.
namespace laketend::s3 {

// The raw content of the first element `name`, after which `xml` then starts. Nothing if there is none, or
// it is not closed.
std::optional<std::string_view> take_element(std::string_view& xml, std::string_view name);

inline std::optional<std::string_view> find_element(std::string_view xml, std::string_view name) {
  return take_element(xml, name);
}

// The text of the first element `name`, with references resolved; empty if there is none.
std::string element_text(std::string_view xml, std::string_view name);

std::string escape_xml(std::string_view text);
// XML has no spelling for most control characters.
bool fits_in_xml(std::string_view text);

}  // namespace laketend::s3
