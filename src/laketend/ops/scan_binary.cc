#include <string>
#include <utility>

#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "laketend/base/units.h"
#include "laketend/ops/scan_formats.h"
#include "laketend/parquet/arrow_status.h"
#include "laketend/parquet/arrow_types.h"
#include "laketend/table/snapshot.h"

namespace laketend::ops {
namespace {

constexpr uint64_t kRowGroupBytes = 64 * kMiB;

// Holds a writer's bytes until they are taken. So the sink's exceptions never pass through Arrow, and the
// end marker that a writer adds on destruction never makes a failed scan look complete.
class PendingBytes final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    bytes_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  using arrow::io::OutputStream::Write;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void drain_into(const ByteSink& sink) {
    sink(bytes_);
    bytes_.clear();
  }

 private:
  std::string bytes_;
  int64_t position_ = 0;
};

class ArrowEncoder final : public ScanEncoder {
 public:
  ArrowEncoder(const std::shared_ptr<arrow::Schema>& schema, const ByteSink& sink)
      : sink_(sink), writer_(unwrap(arrow::ipc::MakeStreamWriter(pending_, schema))) {}

  Piece prepare(const std::shared_ptr<arrow::RecordBatch>& batch) override {
    return {static_cast<uint64_t>(arrow::util::TotalBufferSize(*batch)), [this, batch] {
              check(writer_->WriteRecordBatch(*batch));
              pending_->drain_into(sink_);
            }};
  }

  void finish() override {
    check(writer_->Close());
    pending_->drain_into(sink_);
  }

 private:
  const ByteSink& sink_;
  std::shared_ptr<PendingBytes> pending_ = std::make_shared<PendingBytes>();
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

class ParquetEncoder final : public ScanEncoder {
 public:
  ParquetEncoder(const std::shared_ptr<arrow::Schema>& schema, const ByteSink& sink)
      : sink_(sink),
        writer_(unwrap(::parquet::arrow::FileWriter::Open(
            *schema, arrow::default_memory_pool(), pending_,
            ::parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build()))) {}

  Piece prepare(const std::shared_ptr<arrow::RecordBatch>& batch) override {
    const auto bytes = static_cast<uint64_t>(arrow::util::TotalBufferSize(*batch));
    return {bytes, [this, batch, bytes] {
              if (buffered_ >= kRowGroupBytes) {
                check(writer_->NewBufferedRowGroup());
                buffered_ = 0;
              }
              check(writer_->WriteRecordBatch(*batch));
              buffered_ += bytes;
              pending_->drain_into(sink_);
            }};
  }

  void finish() override {
    check(writer_->Close());
    pending_->drain_into(sink_);
  }

 private:
  const ByteSink& sink_;
  std::shared_ptr<PendingBytes> pending_ = std::make_shared<PendingBytes>();
  std::unique_ptr<::parquet::arrow::FileWriter> writer_;
  uint64_t buffered_ = 0;
};

std::unique_ptr<ScanEncoder> encoder_of(ScanFormat format, const std::shared_ptr<arrow::Schema>& schema,
                                        const ByteSink& sink) {
  if (format == ScanFormat::kArrow) return std::make_unique<ArrowEncoder>(schema, sink);
  return std::make_unique<ParquetEncoder>(schema, sink);
}

}  // namespace

std::unique_ptr<ScanEncoder> make_binary_encoder(ScanFormat format, const Schema& schema,
                                                 const ByteSink& sink) {
  return encoder_of(format, parquet::to_arrow_schema(schema), sink);
}

std::unique_ptr<ScanEncoder> make_scan_encoder(ScanFormat format, const Snapshot& snapshot,
                                               const ByteSink& sink) {
  const bool is_text = format == ScanFormat::kCsv || format == ScanFormat::kJsonLines;
  return is_text ? make_text_encoder(format, snapshot.schema, sink)
                 : encoder_of(format, snapshot.arrow_schema(), sink);
}

}  // namespace laketend::ops
