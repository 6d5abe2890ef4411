#pragma once

#include <string>
#include <string_view>

#include "laketend/table/edits.h"

namespace laketend {

// Creates a file whose name others may be racing for. No other writer may have the same bytes. kRejected
// means that another has the name.
CommitOutcome claim_file(Store& store, const std::string& location, std::string_view bytes);

}  // namespace laketend
