#include "laketend/storage/open_store.h"

#include "laketend/storage/local_store.h"

namespace laketend {

std::shared_ptr<Store> open_store(Runtime& /*runtime*/, const StoreOptions& /*options*/) {
  return make_local_store();
}

}  // namespace laketend
