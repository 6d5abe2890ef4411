#pragma once

#include <string>

#include "laketend/storage/store.h"

namespace laketend::lance {

// As table/change_mark.h defines it.
std::string change_mark(Store& store, const std::string& location, Timestamp now);

}  // namespace laketend::lance
