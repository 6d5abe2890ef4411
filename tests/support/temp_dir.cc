#include "support/temp_dir.h"

#include <filesystem>

#include "laketend/base/ids.h"

namespace laketend::test {

TempDir::TempDir()
    : path_(std::filesystem::canonical(std::filesystem::temp_directory_path()) /
            ("laketend-test-" + random_uuid())) {
  std::filesystem::create_directory(path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace laketend::test
