#include "laketend/cluster/rewrite.h"

#include <algorithm>
#include <deque>

#include <arrow/record_batch.h>

#include "laketend/base/runtime.h"
#include "laketend/cluster/external_sort.h"
#include "laketend/cluster/key_maker.h"
#include "laketend/parquet/rewrite/open_input.h"
#include "laketend/parquet/row_writer.h"
#include "laketend/parquet/write/heritage.h"

namespace laketend::cluster {
namespace {

// Decoded rows take several times their stored size; if they take more, they spill.
uint64_t working_set(Runtime& runtime, const parquet::RewriteTask& task) {
  uint64_t stored = 0;
  for (const parquet::InputFile& input : task.inputs) stored += input.size;
  return std::min(runtime.memory().limit(), (64 * kMiB) + (8 * stored));
}

class FileSorter {
 public:
  FileSorter(Runtime& runtime, Store& store, const parquet::RewriteTask& task, const RowOrder& order,
             const parquet::RewriteProgress& progress, uint64_t memory)
      : runtime_(runtime),
        store_(store),
        task_(task),
        progress_(progress),
        unsorted_inputs_(order.unsorted_inputs),
        memory_(memory),
        keys_(runtime, store, task, order),
        // The rest is for reading and writing.
        sort_(runtime, memory / 2) {}

  parquet::RewriteResult run() {
    read_inputs();
    if (group_.inputs.empty()) return std::move(result_);
    parquet::RowWriter writer(runtime_, store_, task_.output, task_.stem, task_.target_size, &heritage_);
    const double bytes_per_row =
        static_cast<double>(bytes_read_) / static_cast<double>(std::max<int64_t>(group_.live_rows, 1));
    sort_.finish([&](const Batch& batch) {
      writer.write(batch);
      progress_(static_cast<uint64_t>(bytes_per_row * static_cast<double>(batch->num_rows()) / 2));
    });
    group_.outputs = writer.finish();
    result_.groups.push_back(std::move(group_));
    return std::move(result_);
  }

 private:
  void read_inputs() {
    const parquet::Layout layout(task_.output, nullptr);
    const auto inputs = parquet::open_inputs(store_, task_, std::min(32 * kMiB, memory_ / 32));
    std::deque<ThreadPool::Job> decoding;
    for (size_t i = 0; i < task_.inputs.size(); ++i) {
      if (i == unsorted_inputs_ && group_.inputs.empty()) break;
      const std::shared_ptr<parquet::OpenInput> input = inputs->next();
      if (!input->skip_reason.empty()) {
        result_.skipped.push_back({i, input->skip_reason});
        continue;
      }
      heritage_.learn(input->file, layout.map(input->file));
      group_.inputs.push_back(i);
      group_.live_rows += input->live_rows();
      bytes_read_ += task_.inputs[i].size;
      const size_t row_groups = input->file.footer().row_groups.size();
      result_.chunks.decoded += static_cast<int64_t>(row_groups * layout.leaves().size());
      decoding.push_back(
          runtime_.pool().start(row_groups, [this, input](size_t row_group) { decode(*input, row_group); }));
      // Small files queue deeper, so that no thread idles while another sorts a run.
      const size_t queued = task_.inputs[i].size < kMiB ? 32 : 2;
      for (; decoding.size() > queued * runtime_.pool().size(); decoding.pop_front()) decoding.front().wait();
    }
    for (ThreadPool::Job& job : decoding) job.wait();
  }

  void decode(const parquet::OpenInput& input, size_t row_group) {
    input.decoder.read_row_group(row_group, task_.output.schema.fields, nullptr, [&](const Batch& batch) {
      runtime_.check_cancelled();
      sort_.add(with_keys(batch, keys_.keys_of(*batch)));
    });
    progress_(input.file.footer().row_groups[row_group].stored_size / 2);
  }

  Runtime& runtime_;
  Store& store_;
  const parquet::RewriteTask& task_;
  const parquet::RewriteProgress& progress_;
  size_t unsorted_inputs_;
  uint64_t memory_;
  KeyMaker keys_;
  ExternalSort sort_;
  parquet::Heritage heritage_;
  parquet::RewriteResult result_;
  parquet::RewriteResult::Group group_;
  uint64_t bytes_read_ = 0;
};

}  // namespace

parquet::RewriteResult sort_files(Runtime& runtime, Store& store, const parquet::RewriteTask& task,
                                  const RowOrder& order, const parquet::RewriteProgress& progress) {
  const uint64_t memory = working_set(runtime, task);
  const auto reservation = runtime.memory().reserve(memory);
  return FileSorter(runtime, store, task, order, progress, memory).run();
}

}  // namespace laketend::cluster
