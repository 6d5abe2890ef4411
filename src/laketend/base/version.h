#pragma once

#include <string_view>

namespace laketend {

std::string_view program_version();

}  // namespace laketend
