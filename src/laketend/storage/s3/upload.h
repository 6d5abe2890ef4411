#pragma once

#include <memory>

#include "laketend/storage/s3/client.h"

namespace laketend::s3 {

// Store::create: one PUT for a small file, else a multipart upload whose parts leave while more is written.
std::unique_ptr<FileWriter> start_upload(std::shared_ptr<Client> client, Address address);

}  // namespace laketend::s3
