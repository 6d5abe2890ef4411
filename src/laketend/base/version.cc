#include "laketend/base/version.h"

namespace laketend {

std::string_view program_version() { return LAKETEND_VERSION; }

}  // namespace laketend
