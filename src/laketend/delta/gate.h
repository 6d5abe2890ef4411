#pragma once

#include <string>
#include <vector>

#include "laketend/delta/config.h"
#include "laketend/table/table.h"

namespace laketend::delta {

// Refuses, by name, the protocol versions and features that make `operation` unsafe. Returns warnings.
std::vector<std::string> require_support(const Config& config, Operation operation);

}  // namespace laketend::delta
