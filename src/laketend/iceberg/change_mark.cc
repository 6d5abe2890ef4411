#include "laketend/iceberg/change_mark.h"

#include "laketend/storage/location.h"
#include "laketend/table/change_mark.h"

namespace laketend::iceberg {

// The version hint can be stale, and a catalog's file names cannot be guessed, so the folder decides.
std::string change_mark(Store& store, const std::string& location, Timestamp now) {
  return folder_mark(store, join_location(location, "metadata"), now);
}

}  // namespace laketend::iceberg
