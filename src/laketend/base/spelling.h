#pragma once

#include <span>
#include <string>
#include <string_view>

namespace laketend {

// "; did you mean 'vacuum'?" for the candidate that `typed` is probably a misspelling of, else empty.
std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates);

}  // namespace laketend
