#pragma once

#include <string>

#include "laketend/ops/request.h"

namespace laketend::ops {

// One JSON object on one line, without a line end. Its fields are an interface: see docs/commands.md.
std::string to_json(const Report& report);

}  // namespace laketend::ops
