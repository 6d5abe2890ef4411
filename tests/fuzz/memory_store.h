#pragma once

#include <memory>

#include "laketend/storage/store.h"

namespace laketend::fuzz {

// Whatever locations an input names, they reach neither a disk nor a network.
std::shared_ptr<Store> make_memory_store();

}  // namespace laketend::fuzz
