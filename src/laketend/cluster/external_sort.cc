#include "laketend/cluster/external_sort.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "laketend/base/runtime.h"
#include "laketend/base/units.h"
#include "laketend/parquet/arrow_status.h"

namespace laketend::cluster {
namespace {

// Gathering rows from more than this misses the cache too often.
constexpr uint64_t kLargestRun = 64 * kMiB;
// A step of the merge handles at least this much, and far less than the 2 GB that an Arrow array can hold.
constexpr uint64_t kSmallestStep = 8 * kMiB;
constexpr uint64_t kLargestStep = 256 * kMiB;

uint64_t size_of(const arrow::RecordBatch& batch) { return unwrap(arrow::util::ReferencedBufferSize(batch)); }

// Wide rows need larger blocks, or each column's share would be too small to move efficiently.
uint64_t block_size_for(const arrow::RecordBatch& batch) {
  return std::max<uint64_t>(256, 8 * batch.num_columns()) * kKiB;
}

}  // namespace

// Each step takes from every run the rows that no unread row can precede, and sorts those together.
class ExternalSort::Merge {
 public:
  Merge(ExternalSort& sort, size_t runs)
      : sort_(sort), share_(std::min(kSmallestStep, sort.memory_ / 16) / runs) {
    for (; runs > 0; --runs) {
      cursors_.push_back({.unread = std::move(sort.runs_.front())});
      sort.runs_.pop_front();
    }
  }

  // Null at the end.
  Batch next() {
    sort_.runtime_.check_cancelled();
    Batch frontier_block;  // keeps the frontier's bytes alive
    std::optional<RowKey> frontier;
    for (Cursor& cursor : cursors_) {
      top_up(cursor);
      if (cursor.unread.empty()) continue;
      const Batch& block = cursor.loaded.back().batch;
      if (const RowKey last = key_at(*block, block->num_rows() - 1); !frontier || last < *frontier) {
        frontier = last;
        frontier_block = block;
      }
    }
    std::vector<Batch> taken;
    for (Cursor& cursor : cursors_) take(cursor, frontier, taken);
    return taken.empty() ? nullptr : sort_batches(sort_.runtime_.pool(), std::move(taken));
  }

 private:
  struct Cursor {
    Run unread;
    Run loaded;
    uint64_t loaded_size = 0;  // of the blocks after the first, which may be nearly used up
  };

  void top_up(Cursor& cursor) {
    while (!cursor.unread.empty() && cursor.loaded_size <= share_) {
      Block& block = cursor.loaded.emplace_back(std::move(cursor.unread.front()));
      cursor.unread.pop_front();
      if (!block.batch) block.batch = sort_.spill_.read(block.position);
      if (cursor.loaded.size() > 1) cursor.loaded_size += block.size;
    }
  }

  static void take(Cursor& cursor, const std::optional<RowKey>& frontier, std::vector<Batch>& taken) {
    while (!cursor.loaded.empty()) {
      Batch& batch = cursor.loaded.front().batch;
      const auto rows = std::views::iota(0, static_cast<int>(batch->num_rows()));
      const int64_t count =
          std::ranges::partition_point(
              rows, [&](int row) { return !frontier || key_at(*batch, row) <= *frontier; }) -
          rows.begin();
      if (count < batch->num_rows()) {
        if (count == 0) return;
        taken.push_back(batch->Slice(0, count));
        batch = batch->Slice(count);
        return;
      }
      taken.push_back(std::move(batch));
      cursor.loaded.pop_front();
      if (!cursor.loaded.empty()) cursor.loaded_size -= cursor.loaded.front().size;
    }
  }

  ExternalSort& sort_;
  uint64_t share_;
  std::vector<Cursor> cursors_;
};

ExternalSort::ExternalSort(Runtime& runtime, uint64_t memory)
    : runtime_(runtime),
      memory_(memory),
      run_size_(std::min(kLargestRun, memory / 2 / (runtime.pool().size() + 1))) {}

void ExternalSort::add(Batch keyed) {
  const uint64_t size = size_of(*keyed);
  std::unique_lock lock(mutex_);
  if (block_size_ == 0) block_size_ = block_size_for(*keyed);
  pending_.push_back(std::move(keyed));
  pending_size_ += size;
  if (pending_size_ < run_size_) return;
  std::vector<Batch> batches = std::exchange(pending_, {});
  const uint64_t run_size = std::exchange(pending_size_, 0);
  lock.unlock();
  add_run(std::move(batches), run_size);
}

void ExternalSort::add_run(std::vector<Batch> batches, uint64_t size) {
  std::unique_lock lock(mutex_);
  // What is left when the runs in the making have their share, and a step of the merge its own.
  const uint64_t room = std::min(memory_ - (2 * run_size_ * (runtime_.pool().size() + 1)), memory_ / 4 * 3);
  const bool spill = resident_size_ + size > room;
  if (!spill) resident_size_ += size;
  lock.unlock();
  Run run;
  append_blocks(sort_batches(runtime_.pool(), std::move(batches)), spill, run);
  lock.lock();
  runs_.push_back(std::move(run));
}

void ExternalSort::append_blocks(const Batch& sorted, bool spill, Run& run) {
  const uint64_t row_size = (size_of(*sorted) / sorted->num_rows()) + 1;
  for (int64_t first = 0; first < sorted->num_rows();) {
    Block block{.batch = sorted->Slice(first, static_cast<int64_t>(block_size_ / row_size) + 1)};
    // Sorting can bring the long rows together.
    while ((block.size = size_of(*block.batch)) > 2 * block_size_ && block.batch->num_rows() > 1) {
      block.batch = block.batch->Slice(0, block.batch->num_rows() / 2);
    }
    first += block.batch->num_rows();
    if (spill) block.position = spill_.write(*std::exchange(block.batch, nullptr));
    run.push_back(std::move(block));
  }
}

// A merge holds two blocks of each run, and a step as much again twice over.
void ExternalSort::reduce_runs() {
  const size_t most_runs =
      std::max<size_t>(std::min((memory_ - resident_size_) / 5, kLargestStep) / block_size_, 4);
  while (runs_.size() > most_runs) {
    Merge merge(*this, std::min(most_runs, runs_.size() - most_runs + 1));
    Run run;
    while (const Batch batch = merge.next()) append_blocks(batch, /*spill=*/true, run);
    runs_.push_back(std::move(run));
  }
}

void ExternalSort::finish(const std::function<void(const Batch&)>& sink) {
  if (!pending_.empty()) add_run(std::exchange(pending_, {}), pending_size_);
  if (runs_.empty()) return;
  reduce_runs();
  Merge merge(*this, runs_.size());
  for (Batch batch = merge.next(); batch;) {
    Batch following;
    ThreadPool::Job step = runtime_.pool().start(1, [&](size_t) { following = merge.next(); });
    sink(without_keys(batch));
    step.wait();
    batch = std::move(following);
  }
}

}  // namespace laketend::cluster
