#include "laketend/input/content.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "laketend/base/units.h"
#include "laketend/codec/parquet/arrow_status.h"
#include "laketend/storage/local/mapped_files.h"
#include "laketend/storage/location.h"
#include "laketend/storage/store.h"

namespace laketend::input {
namespace {

constexpr uint64_t kMostInMemory = 16 * kMiB;
constexpr uint64_t kPieceSize = 64 * kKiB;

Content mapped(const PosixFile& file, const std::string& name) {
  const uint64_t size = file.size();
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) fail_with_errno("map", name);
  return {{static_cast<const char*>(start), size},
          std::shared_ptr<void>(start, [size](void* pages) { ::munmap(pages, size); })};
}

Content drained(int descriptor, const std::string& name) {
  Spool spool;
  std::string piece(kPieceSize, '\0');
  while (const ssize_t count = ::read(descriptor, piece.data(), piece.size())) {
    if (count < 0 && errno != EINTR) fail_with_errno("read", name);
    if (count > 0) spool.append({piece.data(), static_cast<size_t>(count)});
  }
  return spool.finish();
}

// Not through the store, since the path may be a pipe.
Content load_local(const std::string& path) {
  const PosixFile file(path, O_RDONLY);
  if (std::filesystem::is_directory(path))
    fail(ErrorKind::kFailed, "{} is a directory; name the table first, and then one file of rows", path);
  const bool maps = file.size() > kMostInMemory && are_mapped_files_allowed();
  return maps ? mapped(file, path) : drained(file.descriptor(), path);
}

}  // namespace

Content Content::of(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

void Spool::append(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= kMostInMemory) flush();
}

void Spool::flush() {
  try {
    if (!file_) file_.emplace(PosixFile::scratch());
    const std::string_view bytes = buffer_;
    file_->write({&bytes, 1});
  } catch (...) {
    rethrow_with_context("a large input needs temporary space (set TMPDIR)");
  }
  buffer_.clear();
}

Content Spool::finish() {
  if (!file_) return Content::of(std::move(buffer_));
  flush();
  return mapped(*file_, "a temporary file");
}

Content load_standard_input() { return drained(STDIN_FILENO, "standard input"); }

Content load_location(Store& store, const std::string& location) {
  if (is_local(location)) return load_local(location);
  const auto entry = store.stat(location);
  if (!entry) fail(ErrorKind::kNotFound, "{} does not exist", location);
  const auto reader = store.open(location);
  Spool spool;
  std::string piece;
  for (uint64_t offset = 0; offset < entry->size; offset += piece.size()) {
    piece.resize(std::min(kMostInMemory, entry->size - offset));
    reader->read(offset, piece);
    spool.append(piece);
  }
  return spool.finish();
}

Content decompressed(Content content, const std::string& name) {
  const bool is_gzip = content.bytes.starts_with("\x1F\x8B");
  if (!is_gzip && !content.bytes.starts_with("\x28\xB5\x2F\xFD")) return content;
  const auto codec =
      unwrap(arrow::util::Codec::Create(is_gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD));
  const auto stream = unwrap(arrow::io::CompressedInputStream::Make(
      codec.get(),
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(content.bytes))));
  Spool spool;
  for (;;) {
    const auto piece = stream->Read(kMiB);
    if (!piece.ok()) fail(ErrorKind::kRefused, "{} cannot be unpacked: {}", name, piece.status().message());
    if ((*piece)->size() == 0) return spool.finish();
    spool.append(std::string_view(**piece));
  }
}

}  // namespace laketend::input
