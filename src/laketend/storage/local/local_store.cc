#include "laketend/storage/local/local_store.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <future>
#include <system_error>

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "laketend/base/error.h"
#include "laketend/base/ids.h"
#include "laketend/base/threads.h"
#include "laketend/base/units.h"
#include "laketend/storage/local/mapped_files.h"
#include "laketend/storage/local/posix_file.h"
#include "laketend/storage/location.h"
#include "laketend/storage/mapping_reader.h"

namespace laketend {
namespace {

struct Counters {
  std::atomic<uint64_t> requests;
  std::atomic<uint64_t> bytes_read;
  std::atomic<uint64_t> bytes_written;
};

void sync_parent(const std::string& path) {
  PosixFile(std::string(parent_of(path)), O_RDONLY | O_DIRECTORY).sync();
}

void make_folders(const std::string& folder) {
  if (::access(folder.c_str(), F_OK) == 0) return;
  make_folders(std::string(parent_of(folder)));
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_with_errno("create", folder);
  sync_parent(folder);
}

PosixFile create_new(const std::string& path) {
  make_folders(std::string(parent_of(path)));
  return {path, O_WRONLY | O_CREAT | O_EXCL};
}

Entry to_entry(std::string location, const struct stat& status) {
  EntryKind kind = EntryKind::kFile;
  if (S_ISDIR(status.st_mode)) kind = EntryKind::kFolder;
  if (S_ISLNK(status.st_mode)) kind = EntryKind::kLink;
  return {.location = std::move(location),
          .kind = kind,
          .size = static_cast<uint64_t>(status.st_size),
          .modified = from_millis((status.st_mtim.tv_sec * 1000) + (status.st_mtim.tv_nsec / 1'000'000))};
}

// Complete, synced bytes under a hidden name beside their destination.
class StagedFile {
 public:
  StagedFile(const std::string& destination, std::string_view bytes)
      : path_(join_location(parent_of(destination), ".laketend-" + random_uuid() + ".tmp")) {
    try {
      PosixFile file = create_new(path_);
      file.write({&bytes, 1});
      file.sync();
    } catch (...) {
      ::unlink(path_.c_str());
      rethrow_with_context("writing " + destination);
    }
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { ::unlink(path_.c_str()); }

  const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
};

class LocalReader final : public MappingReader {
 public:
  LocalReader(const std::string& path, std::shared_ptr<Counters> counters)
      : file_(path, O_RDONLY), counters_(std::move(counters)) {}

  void read(uint64_t offset, std::span<char> out) override {
    file_.read(offset, out);
    ++counters_->requests;
    counters_->bytes_read += out.size();
  }

  std::shared_ptr<const char> map(uint64_t offset, uint64_t length) override {
    constexpr uint64_t kSmallestMapping = 128 * kKiB;  // less is quicker to copy
    if (!are_mapped_files_allowed() || length < kSmallestMapping || offset + length > file_.size())
      return nullptr;
    const uint64_t lead = offset % static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
    const size_t size = lead + length;
    void* const start =
        ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.descriptor(), static_cast<off_t>(offset - lead));
    if (start == MAP_FAILED) return nullptr;
    std::shared_ptr<const char> bytes(static_cast<const char*>(start) + lead,
                                      [start, size](const char*) { ::munmap(start, size); });
    // Reading it all now makes a disk error a return value, where a later page fault would be a signal.
    if (::madvise(start, size, MADV_POPULATE_READ) != 0) return nullptr;
    ++counters_->requests;
    counters_->bytes_read += length;
    return bytes;
  }

 private:
  PosixFile file_;
  std::shared_ptr<Counters> counters_;
};

class LocalWriter final : public FileWriter {
 public:
  LocalWriter(std::string path, std::shared_ptr<Counters> counters)
      : path_(std::move(path)), file_(create_new(path_)), counters_(std::move(counters)) {}
  LocalWriter(const LocalWriter&) = delete;
  LocalWriter& operator=(const LocalWriter&) = delete;
  ~LocalWriter() override {
    if (!finished_) ::unlink(path_.c_str());
  }

  void write(std::span<const std::string_view> pieces) override {
    const uint64_t count = file_.write(pieces);
    counters_->bytes_written += count;
    size_ += count;
    // Sending whole blocks to the disk as we go leaves the final sync little to wait for.
    if (const uint64_t ready = size_ / kWritebackBlock * kWritebackBlock; ready > sent_) {
      ::sync_file_range(file_.descriptor(), static_cast<off_t>(sent_), static_cast<off_t>(ready - sent_),
                        SYNC_FILE_RANGE_WRITE);
      sent_ = ready;
    }
    if (sent_ - flushed_ >= kFlushedAtOnce) start_flush();
  }

  void finish() override {
    file_.sync();
    // The system reports a failed write only once, so this may be the call that heard of it.
    if (flushing_.valid()) flushing_.get();
    sync_parent(path_);
    finished_ = true;
  }

 private:
  static constexpr uint64_t kWritebackBlock = 4 * kMiB;
  static constexpr uint64_t kFlushedAtOnce = 16 * kMiB;

  // A disk, and above all a virtual one, can keep all of a file in its own cache until it is told to flush.
  void start_flush() {
    if (flushing_.valid()) {
      if (flushing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
      flushing_.get();
    }
    flushed_ = sent_;
    flushing_ = std::async(std::launch::async, [this] { file_.sync(); });
  }

  std::string path_;
  PosixFile file_;
  std::shared_ptr<Counters> counters_;
  uint64_t size_ = 0;
  uint64_t sent_ = 0;
  uint64_t flushed_ = 0;
  bool finished_ = false;
  // Shared, so that its failure is thrown again by every later call. Last, since its end waits for the sync.
  std::shared_future<void> flushing_;
};

struct Listing {
  size_t prefix_size;
  const ListOptions& options;
  const std::function<void(Entry)>& visit;

  void walk(const std::string& folder) const {
    const std::unique_ptr<DIR, decltype([](DIR* open) { ::closedir(open); })> handle(
        ::opendir(folder.c_str()));
    if (!handle) {
      if (errno == ENOENT || errno == ENOTDIR) return;
      fail_with_errno("list", folder);
    }
    while (true) {
      errno = 0;
      const dirent* const item = ::readdir(handle.get());
      if (item == nullptr && errno != 0) fail_with_errno("list", folder);
      if (item == nullptr) return;
      const std::string_view name = item->d_name;
      if (name != "." && name != "..")
        examine(::dirfd(handle.get()), item->d_name, join_location(folder, name));
    }
  }

  void examine(int folder, const char* name, std::string location) const {
    const bool is_wanted = std::string_view(location).substr(prefix_size) > options.after;
    if (!is_wanted && !options.recursive) return;
    struct stat status{};
    if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) return;
      fail_with_errno("examine", location);
    }
    if (options.recursive && S_ISDIR(status.st_mode)) {
      if (!options.enter || options.enter(location)) walk(location);
    } else if (is_wanted) {
      visit(to_entry(std::move(location), status));
    }
  }
};

class LocalStore final : public Store {
 public:
  std::optional<Entry> stat(const std::string& location) override {
    begin_request(location);
    struct stat status{};
    if (::stat(location.c_str(), &status) == 0) return to_entry(location, status);
    if (errno != ENOENT && errno != ENOTDIR) fail_with_errno("examine", location);
    return std::nullopt;
  }

  std::string read(const std::string& location) override {
    begin_request(location);
    const PosixFile file(location, O_RDONLY);
    std::string bytes(file.size(), '\0');
    file.read(0, bytes);
    counters_->bytes_read += bytes.size();
    return bytes;
  }

  std::unique_ptr<FileReader> open(const std::string& location) override {
    require_path(location);
    return std::make_unique<LocalReader>(location, counters_);
  }

  std::unique_ptr<FileWriter> create(const std::string& location) override {
    begin_request(location);
    return std::make_unique<LocalWriter>(location, counters_);
  }

  void put(const std::string& location, std::string_view bytes) override {
    begin_request(location);
    const StagedFile staged(location, bytes);
    if (::rename(staged.path(), location.c_str()) != 0) fail_with_errno("write", location);
    counters_->bytes_written += bytes.size();
    sync_parent(location);
  }

  bool put_if_absent(const std::string& location, std::string_view bytes) override {
    begin_request(location);
    const StagedFile staged(location, bytes);
    // Unlike rename, link never replaces.
    if (::link(staged.path(), location.c_str()) != 0) {
      if (errno == EEXIST) return false;
      if (errno == EIO || errno == ETIMEDOUT || errno == ESTALE) {
        fail(ErrorKind::kOutcomeUnknown, "cannot tell whether {} was created: {}", location,
             std::generic_category().message(errno));
      }
      fail_with_errno("create", location);
    }
    counters_->bytes_written += bytes.size();
    try {
      sync_parent(location);
    } catch (const Error& error) {
      fail(ErrorKind::kOutcomeUnknown, "{} may not survive a power failure: {}", location, error.what());
    }
    return true;
  }

  void list(const std::string& folder, const ListOptions& options,
            const std::function<void(Entry)>& visit) override {
    begin_request(folder);
    Listing{folder.size() + (folder.ends_with('/') ? 0 : 1), options, visit}.walk(folder);
  }

  std::vector<RemoveFailure> remove(std::span<const std::string> locations) override {
    // An unlink may wait for the disk to discard the file's blocks, and those waits overlap.
    constexpr size_t kFilesPerThread = 16;
    constexpr size_t kMostThreads = 8;
    for (const std::string& location : locations) begin_request(location);
    std::vector<int> errors(locations.size());
    const size_t width = std::min(locations.size() / kFilesPerThread, kMostThreads);
    for_each_concurrently(locations.size(), width, [&](size_t i) {
      if (::unlink(locations[i].c_str()) != 0 && errno != ENOENT) errors[i] = errno;
    });
    std::vector<RemoveFailure> failures;
    for (size_t i = 0; i < locations.size(); ++i) {
      if (errors[i] != 0) failures.push_back({locations[i], std::generic_category().message(errors[i])});
    }
    return failures;
  }

  size_t concurrency(const std::string& /*location*/) const override { return 1; }

  Traffic traffic() const override {
    return {counters_->requests, counters_->bytes_read, counters_->bytes_written};
  }

 private:
  // The system would cut a path short at a NUL, and so reach another file.
  static void require_path(const std::string& location) {
    if (!is_local(location) || location.contains('\0')) {
      fail(ErrorKind::kRefused, "{} is not a local path", location);
    }
  }

  void begin_request(const std::string& location) {
    require_path(location);
    ++counters_->requests;
  }

  std::shared_ptr<Counters> counters_ = std::make_shared<Counters>();
};

}  // namespace

std::shared_ptr<Store> make_local_store() { return std::make_shared<LocalStore>(); }

}  // namespace laketend
