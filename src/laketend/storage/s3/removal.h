#pragma once

#include <span>
#include <string>
#include <vector>

#include "laketend/storage/s3/client.h"

namespace laketend::s3 {

// Store::remove, in batches that are sent at once.
std::vector<RemoveFailure> remove_objects(Client& client, std::span<const std::string> locations);

}  // namespace laketend::s3
