#include "fuzz/memory_store.h"

#include <map>
#include <mutex>

#include "laketend/base/error.h"
#include "laketend/storage/location.h"

namespace laketend::fuzz {
namespace {

class Reader final : public FileReader {
 public:
  explicit Reader(std::string bytes) : bytes_(std::move(bytes)) {}

  void read(uint64_t offset, std::span<char> out) override {
    if (offset > bytes_.size() || out.size() > bytes_.size() - offset) fail(ErrorKind::kCorrupt, "truncated");
    bytes_.copy(out.data(), out.size(), offset);
  }

 private:
  std::string bytes_;
};

class Writer final : public FileWriter {
 public:
  Writer(Store& store, std::string location) : store_(store), location_(std::move(location)) {}

  void write(std::span<const std::string_view> pieces) override {
    for (const std::string_view piece : pieces) bytes_ += piece;
  }
  void finish() override { store_.put(location_, bytes_); }

 private:
  Store& store_;
  std::string location_;
  std::string bytes_;
};

class MemoryStore final : public Store {
 public:
  std::optional<Entry> stat(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(location);
    if (found == files_.end()) return std::nullopt;
    return Entry{.location = location, .size = found->second.size()};
  }

  std::string read(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(location);
    if (found == files_.end()) fail(ErrorKind::kNotFound, "{} does not exist", location);
    return found->second;
  }

  std::unique_ptr<FileReader> open(const std::string& location) override {
    return std::make_unique<Reader>(read(location));
  }

  std::unique_ptr<FileWriter> create(const std::string& location) override {
    return std::make_unique<Writer>(*this, location);
  }

  void put(const std::string& location, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    files_[location] = bytes;
  }

  bool put_if_absent(const std::string& location, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    return files_.emplace(location, bytes).second;
  }

  // Gives files only.
  void list(const std::string& folder, const ListOptions& options,
            const std::function<void(Entry)>& visit) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [location, bytes] : files_) {
      const auto path = relative_to(folder, location);
      if (path && *path > options.after && (options.recursive || !path->contains('/'))) {
        visit({.location = location, .size = bytes.size()});
      }
    }
  }

  std::vector<RemoveFailure> remove(std::span<const std::string> locations) override {
    const std::scoped_lock lock(mutex_);
    for (const std::string& location : locations) files_.erase(location);
    return {};
  }

  size_t concurrency(const std::string& /*location*/) const override { return 1; }
  Traffic traffic() const override { return {}; }

 private:
  std::recursive_mutex mutex_;
  std::map<std::string, std::string> files_;
};

}  // namespace

std::shared_ptr<Store> make_memory_store() { return std::make_shared<MemoryStore>(); }

}  // namespace laketend::fuzz
