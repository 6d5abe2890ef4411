#pragma once

#include <memory>

#include "laketend/storage/open_store.h"
#include "laketend/storage/s3/client.h"

namespace laketend {

// Objects in S3, or in a service that speaks its protocol.
std::shared_ptr<Store> make_s3_store(Runtime& runtime, const StoreOptions& options, const RenewOptions& renew,
                                     s3::Transport transport = send_http);

}  // namespace laketend
