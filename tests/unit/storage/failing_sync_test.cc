#include <array>
#include <atomic>
#include <cerrno>
#include <string>

#include <sys/syscall.h>
#include <unistd.h>

#include "laketend/base/units.h"
#include "laketend/storage/local/local_store.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace {

std::atomic<bool> next_sync_fails = false;

}  // namespace

// Stands in for the system's in this program. Like Linux, it reports a failed write to one call only.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int descriptor) {
  if (!next_sync_fails.exchange(false)) return static_cast<int>(::syscall(SYS_fsync, descriptor));
  next_sync_fails.notify_all();
  errno = EIO;
  return -1;
}

namespace laketend {
namespace {

TEST(FailingSync, FailsTheFileEvenIfItCameWhileTheFileWasBeingWritten) {
  const test::TempDir dir;
  const auto store = make_local_store();
  const std::string location = dir.path() + "/large";
  const std::string bytes(20 * kMiB, 'x');
  auto file = store->create(location);
  next_sync_fails = true;
  file->write(std::array<std::string_view, 1>{bytes});
  next_sync_fails.wait(true);
  EXPECT_TRUE(test::fails_with(ErrorKind::kFailed, "cannot sync", [&] { file->finish(); }));
  file.reset();
  EXPECT_FALSE(store->stat(location));
}

}  // namespace
}  // namespace laketend
