#pragma once

#include <span>
#include <string>
#include <vector>

#include "laketend/iceberg/open.h"

// Marks as table/change_mark.h defines them.
namespace laketend::iceberg {

std::string change_mark(Store& store, const std::string& location, Timestamp now);

// One for each name; empty for a table that the catalog does not show.
std::vector<std::string> change_marks(Runtime& runtime, const CatalogOptions& catalog,
                                      std::span<const std::string> names);

}  // namespace laketend::iceberg
