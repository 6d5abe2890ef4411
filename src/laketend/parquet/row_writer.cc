#include "laketend/parquet/row_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "laketend/base/runtime.h"
#include "laketend/base/units.h"
#include "laketend/parquet/arrow_status.h"
#include "laketend/parquet/arrow_types.h"
#include "laketend/parquet/write/file_sequence.h"
#include "laketend/parquet/write/row_group_encoder.h"

namespace laketend::parquet {

struct RowWriter::State {
  Runtime& runtime;
  uint64_t target_size;
  Layout layout;
  Heritage heritage;
  std::shared_ptr<arrow::Schema> schema = to_arrow_schema(layout.spec().schema);
  Codec codec = layout.spec().codec.value_or(heritage.codec());
  RowGroupEncoder encoder{runtime.pool(), layout, codec, heritage};
  std::unique_ptr<FileSequence> files = nullptr;

  void check_types(const arrow::RecordBatch& batch) const {
    const auto same_type = [](const auto& left, const auto& right) {
      return left->type()->Equals(*right->type());
    };
    if (!std::ranges::equal(batch.schema()->fields(), schema->fields(), same_type)) {
      fail(ErrorKind::kFailed, "rows of {} cannot be written as {}", batch.schema()->ToString(),
           schema->ToString());
    }
  }
};

RowWriter::RowWriter(Runtime& runtime, Store& store, OutputSpec spec, std::string stem, uint64_t target_size,
                     const Heritage* heritage)
    : state_(std::make_unique<State>(runtime, target_size, Layout(std::move(spec), nullptr),
                                     heritage != nullptr ? *heritage : Heritage())) {
  state_->files = std::make_unique<FileSequence>(store, state_->layout, std::move(stem), state_->codec);
}

RowWriter::~RowWriter() = default;

void RowWriter::write(const std::shared_ptr<arrow::RecordBatch>& batch) {
  State& state = *state_;
  state.check_types(*batch);
  const int64_t rows = batch->num_rows();
  if (rows == 0) return;
  // Sizes are looked at between slices, which must therefore be small beside a file.
  const uint64_t row_size = (unwrap(arrow::util::ReferencedBufferSize(*batch)) / rows) + 1;
  const auto slice_rows =
      static_cast<int64_t>(std::clamp<uint64_t>(state.target_size / 8 / row_size, 1, kRowGroupRows));
  const uint64_t row_group_size = std::min(64 * kMiB, state.runtime.memory().limit() / 16);
  for (int64_t done = 0; done < rows;) {
    state.runtime.check_cancelled();
    const int64_t count = std::min({slice_rows, rows - done, kRowGroupRows - state.encoder.rows()});
    state.encoder.append(*batch->Slice(done, count));
    done += count;
    const uint64_t size = state.encoder.size();
    if (state.encoder.rows() < kRowGroupRows && size < row_group_size &&
        state.files->open_size() + size < state.target_size) {
      continue;
    }
    state.files->append(state.encoder.finish());
    // Pending values were only guessed at; a file that is nearly full gets no sliver of a row group.
    if (state.files->open_size() >= state.target_size / 8 * 7)
      state.files->end_file(state.heritage.spark_version());
  }
}

std::vector<OutputFile> RowWriter::finish() {
  State& state = *state_;
  state.files->append(state.encoder.finish());
  state.files->end_file(state.heritage.spark_version());
  std::vector<OutputFile> outputs = state.files->wait();
  state.files->release();
  return outputs;
}

}  // namespace laketend::parquet
