#include "laketend/cluster/spill_file.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "laketend/parquet/arrow_status.h"

namespace laketend::cluster {
namespace {

template <typename Options>
Options ipc_options() {
  constexpr int kDeepEnough = 512;
  Options options = Options::Defaults();
  options.use_threads = false;
  options.max_recursion_depth = kDeepEnough;
  return options;
}

}  // namespace

SpillFile::Position SpillFile::write(const arrow::RecordBatch& batch) {
  const auto buffer =
      unwrap(arrow::ipc::SerializeRecordBatch(batch, ipc_options<arrow::ipc::IpcWriteOptions>()));
  const std::string_view bytes(*buffer);
  const std::scoped_lock lock(mutex_);
  try {
    if (!file_) {
      file_ = std::make_unique<PosixFile>(PosixFile::scratch());
      schema_ = batch.schema();
    }
    file_->write({&bytes, 1});
  } catch (...) {
    rethrow_with_context("sorting needs temporary space (set TMPDIR, or raise --memory-limit)");
  }
  return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

Batch SpillFile::read(Position position) const {
  const std::shared_ptr<arrow::Buffer> buffer =
      unwrap(arrow::AllocateBuffer(static_cast<int64_t>(position.size)));
  file_->read(position.offset, {buffer->mutable_data_as<char>(), position.size});
  arrow::io::BufferReader reader(buffer);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries,
                                            ipc_options<arrow::ipc::IpcReadOptions>(), &reader));
}

}  // namespace laketend::cluster
