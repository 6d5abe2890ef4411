#pragma once

#include <map>
#include <memory>
#include <string>

#include "laketend/storage/store.h"

namespace laketend {

class Runtime;

// Settings that take the place of the environment's, such as a catalog's vended credentials. Keys are spelled
// like the variables, in lower case: aws_access_key_id, aws_secret_access_key, aws_session_token, aws_region,
// aws_endpoint_url.
using StoreOptions = std::map<std::string, std::string>;

// A store for every supported kind of location. Cheap: make one a table, and its traffic is that table's.
std::shared_ptr<Store> open_store(Runtime& runtime, const StoreOptions& options = {});

}  // namespace laketend
