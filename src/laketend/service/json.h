#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "laketend/base/clock.h"

namespace laketend::service {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);
// Anything but an object gives a discarded value.
Json parse_object(std::string_view text);
// Null for a time that is zero.
Json time_json(Timestamp time);

}  // namespace laketend::service
