#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "laketend/delta/actions.h"
#include "laketend/parquet/row_set.h"

namespace laketend {
class Store;
}

namespace laketend::delta {

// Of the file that holds the vector, in a table at `root`; nothing if it is inline.
std::optional<std::string> deletion_vector_location(std::string_view root, const DeletionVector& vector);

// Checks the vector's size, checksum and cardinality.
parquet::RowSet read_deletion_vector(Store& store, std::string_view root, const DeletionVector& vector);

}  // namespace laketend::delta
