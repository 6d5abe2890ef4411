#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "laketend/storage/store.h"

namespace laketend {

class Runtime;

// Settings that take the place of the environment's, such as a catalog's vended credentials. Keys are spelled
// like the variables, in lower case: aws_access_key_id, aws_secret_access_key, aws_session_token,
// aws_credential_expiration (ISO 8601), aws_region, aws_endpoint_url, aws_virtual_hosted_style_request.
using StoreOptions = std::map<std::string, std::string>;

// Fetches options with new credentials when those in use are about to expire or were rejected. Called from
// any thread, one call at a time; it must not use the store.
using RenewOptions = std::function<StoreOptions()>;

// A store for every supported kind of location. Cheap: make one a table, and its traffic is that table's.
std::shared_ptr<Store> open_store(Runtime& runtime, const StoreOptions& options = {},
                                  RenewOptions renew = {});

}  // namespace laketend
