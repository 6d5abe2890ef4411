#pragma once

#include <string>
#include <string_view>

#include "laketend/base/schema.h"

// Values as JSON text, for output that is too large to build as a document.
namespace laketend {

// Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

// As format_value, but binaries in Base64.
std::string printable_value(const Field& field, const Value& value);

// Decimals are exact numbers. NaN and the infinities, which JSON lacks, are strings.
void append_json_value(std::string& out, const Field& field, const Value& value);

}  // namespace laketend
