#include <algorithm>
#include <deque>

#include <arrow/record_batch.h>

#include "laketend/base/runtime.h"
#include "laketend/codec/parquet/decode/shared_prefixes.h"
#include "laketend/codec/parquet/rewrite.h"
#include "laketend/codec/parquet/rewrite/legacy_outputs.h"
#include "laketend/codec/parquet/rewrite/packed_output.h"
#include "laketend/codec/parquet/rewrite/proven_rows.h"
#include "laketend/codec/parquet/write/row_group_encoder.h"
#include "laketend/storage/copy_refused.h"

namespace laketend::parquet {
namespace {

// The sizes that keep a task within the memory limit.
struct Limits {
  int64_t bundle_rows;
  uint64_t bundle_memory;
  uint64_t bundle_size;    // of stored bytes; any two fit a file
  uint64_t largest_piece;  // beyond this, a row group is streamed instead of held
  uint64_t prefetch;
  size_t bundles_in_flight;

  Limits(Runtime& runtime, const RewriteTask& task)
      : bundle_rows(most_row_group_rows(task.output)),
        bundle_memory(std::min(std::max(64 * kMiB, task.output.row_group_size.value_or(0)),
                               runtime.memory().limit() / 8)),
        bundle_size(
            std::min({bundle_memory, task.target_size / 2, task.output.row_group_size.value_or(UINT64_MAX)})),
        largest_piece(runtime.memory().limit() / 4),
        prefetch(bundle_memory / 2),
        bundles_in_flight(
            std::clamp<size_t>(runtime.memory().limit() / 4 / std::max<uint64_t>(bundle_memory, 1), 2,
                               3 + (runtime.pool().size() / 4))) {}

  // Inputs in flight and what they are encoded to.
  uint64_t working_set(const RewriteTask& task) const {
    uint64_t total = 0;
    uint64_t largest = 0;
    for (const InputFile& input : task.inputs) {
      total += input.size;
      largest = std::max(largest, std::min(input.size, largest_piece));
    }
    return (4 * kMiB) + (2 * std::min(total, (bundles_in_flight * bundle_memory) + largest));
  }
};

// Another codec is taken to do no better than halve the data.
uint64_t size_in(std::optional<Codec> codec, const RowGroupMeta& group) {
  uint64_t size = 0;
  for (const ChunkMeta& chunk : group.chunks) {
    const uint64_t recompressed = chunk.uncompressed_size / (codec == Codec::kUncompressed ? 1 : 2);
    size += codec && codec != chunk.codec ? std::max(chunk.pages.length, recompressed) : chunk.pages.length;
  }
  return size;
}

// Pages are decoded whole, and written without shared prefixes. The usual short ones are left out, since
// counting them would have sound row groups streamed instead of copied.
uint64_t long_prefix_bytes(const SourceFile& file, const RowGroupMeta& group) {
  constexpr uint64_t kUsualGrowth = 16;
  uint64_t total = 0;
  for (size_t leaf = 0; leaf < group.chunks.size(); ++leaf) {
    const uint64_t bytes = shared_prefix_bytes(file, group, leaf);
    if (bytes > kUsualGrowth * group.chunks[leaf].uncompressed_size) total += bytes;
  }
  return total;
}

// Reading, encoding and writing overlap: while the pool encodes one bundle, this thread writes the one before
// and gathers the next.
class BinPacker {
 public:
  BinPacker(Runtime& runtime, Store& store, const RewriteTask& task, const RewriteProgress& progress)
      : runtime_(runtime), store_(store), task_(task), progress_(progress), limits_(runtime, task) {}

  RewriteResult run() {
    const auto reservation = runtime_.memory().reserve(limits_.working_set(task_));
    const auto inputs = open_inputs(store_, task_, limits_.prefetch);
    RewriteResult::Group without_rows;
    for (size_t i = 0; i < task_.inputs.size(); ++i) {
      runtime_.check_cancelled();
      const std::shared_ptr<OpenInput> input = inputs->next();
      if (!input->skip_reason.empty()) {
        result_.skipped.push_back({i, input->skip_reason});
      } else if (input->live_rows() == 0) {
        without_rows.add_input(i, 0);
      } else {
        add_input(input);
      }
    }
    flush();
    if (output_) result_.groups = output_->finish();
    if (!without_rows.inputs.empty()) result_.groups.push_back(std::move(without_rows));
    return std::move(result_);
  }

 private:
  bool fits(int64_t rows, uint64_t size) const {
    return gathering_->rows() + rows <= limits_.bundle_rows &&
           gathering_->size() + size <= limits_.bundle_size &&
           gathering_->memory() + size <= limits_.bundle_memory;
  }

  bool is_large(int64_t rows, uint64_t size) const {
    return rows >= limits_.bundle_rows / 2 || size >= limits_.bundle_size / 2;
  }

  void add_input(const std::shared_ptr<OpenInput>& input) {
    // Files can end only between bundles, and only between inputs does that start an independent group.
    if (input->file.input().is_boundary ||
        (!fits(input->live_rows(), input->file.size()) && is_large(gathering_->rows(), gathering_->size())))
      launch();
    const std::vector<RowGroupMeta>& row_groups = input->file.footer().row_groups;
    bool first = true;
    for (size_t i = 0; i < row_groups.size(); ++i) {
      const int64_t live_rows =
          row_groups[i].rows - static_cast<int64_t>(input->file.deleted_rows(row_groups[i]));
      if (live_rows <= 0) continue;
      const uint64_t size =
          size_in(task_.output.codec, row_groups[i]) + long_prefix_bytes(input->file, row_groups[i]);
      add_piece({input, i, live_rows, size, std::exchange(first, false)});
    }
  }

  void add_piece(Piece piece) {
    const uint64_t size = piece.size;
    const bool changes_size = piece.has_deletes() || size > piece.meta().stored_size;
    const uint64_t deleted_positions = (piece.meta().rows - piece.live_rows) * sizeof(uint64_t);
    // Writers end a row group a little after the size that the table names.
    const bool is_oversized = size / 3 * 2 > task_.output.row_group_size.value_or(UINT64_MAX);
    if (size + deleted_positions > limits_.largest_piece || (changes_size && size > task_.target_size) ||
        is_oversized || task_.decodes_all) {
      stream(piece);
      return;
    }
    const bool stands_alone = is_large(piece.live_rows, size) && !piece.has_deletes();
    if (stands_alone || !fits(piece.live_rows, size)) launch();
    gathering_->add(std::move(piece));
    if (stands_alone) launch();
  }

  PackedOutput& admit(std::span<const Piece> pieces) {
    if (!output_) output_ = std::make_unique<PackedOutput>(store_, task_, pieces);
    output_->admit(pieces);
    return *output_;
  }

  void launch() {
    if (gathering_->pieces().empty()) return;
    runtime_.check_cancelled();
    const PackedOutput& output = admit(gathering_->pieces());
    while (!in_flight_.empty() && memory_in_flight_ + gathering_->memory() > 2 * limits_.largest_piece)
      write_oldest();
    if (!task_.copies_unread || !gathering_->leave_unread(output.layout(), output.codec()))
      gathering_->start(runtime_, output.layout(), output.codec());
    memory_in_flight_ += gathering_->memory();
    in_flight_.push_back(std::exchange(gathering_, std::make_unique<Bundle>()));
    if (in_flight_.size() == limits_.bundles_in_flight) write_oldest();
  }

  void write_oldest() {
    Bundle& bundle = *in_flight_.front();
    output_->write(bundle.finish(result_.chunks), bundle.pieces());
    for (const Piece& piece : bundle.pieces()) progress_(piece.meta().stored_size);
    memory_in_flight_ -= bundle.memory();
    in_flight_.pop_front();
  }

  void flush() {
    launch();
    while (!in_flight_.empty()) write_oldest();
  }

  void stream(const Piece& piece) {
    flush();
    std::span unwritten(&piece, 1);
    PackedOutput& output = admit(unwritten);
    RowGroupEncoder encoder(runtime_.pool(), output.layout(), output.codec(), output.input_traits());
    const auto write = [&] { output.write(encoder.finish(), std::exchange(unwritten, {})); };
    // A row group can end only between slices.
    const uint64_t row_size = (piece.size / piece.meta().rows) + 1;
    const int64_t slice_rows = task_.output.row_group_size
                                   ? static_cast<int64_t>(limits_.bundle_size / 8 / row_size) + 1
                                   : kRowGroupRows;
    read_proven_rows(*piece.input, piece.row_group, task_.output.schema.fields, nullptr,
                     [&](const auto& batch) {
                       runtime_.check_cancelled();
                       for (int64_t first = 0; first < batch->num_rows(); first += slice_rows) {
                         encoder.append(*batch->Slice(first, slice_rows));
                         if (encoder.rows() >= limits_.bundle_rows || encoder.size() >= limits_.bundle_size)
                           write();
                       }
                     });
    if (encoder.rows() > 0) write();
    result_.chunks.decoded += std::ssize(output.layout().leaves());
    progress_(piece.meta().stored_size);
  }

  Runtime& runtime_;
  Store& store_;
  const RewriteTask& task_;
  const RewriteProgress& progress_;
  Limits limits_;
  RewriteResult result_;
  std::unique_ptr<PackedOutput> output_;
  std::unique_ptr<Bundle> gathering_ = std::make_unique<Bundle>();
  std::deque<std::unique_ptr<Bundle>> in_flight_;
  uint64_t memory_in_flight_ = 0;
};

RewriteResult pack(Runtime& runtime, Store& store, const RewriteTask& task, const RewriteProgress& progress) {
  try {
    return BinPacker(runtime, store, task, progress).run();
  } catch (const CopyRefused&) {
    RewriteTask again = task;
    // The store may still carry out the removal of the first outputs.
    again.stem += "-3";
    return BinPacker(runtime, store, again, progress).run();
  }
}

}  // namespace

RewriteResult bin_pack(Runtime& runtime, Store& store, const RewriteTask& task,
                       const RewriteProgress& progress) {
  return rewrite_each_calendar(store, task,
                               [&](const RewriteTask& part, std::span<const size_t> /*positions*/) {
                                 return pack(runtime, store, part, progress);
                               });
}

}  // namespace laketend::parquet
