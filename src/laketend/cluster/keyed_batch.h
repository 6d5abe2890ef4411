#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "laketend/cluster/sort_key.h"

namespace laketend {
class ThreadPool;
}

// A keyed batch has its sort keys as further columns: the ties, if any, and then the numbers.
namespace laketend::cluster {

using Batch = std::shared_ptr<arrow::RecordBatch>;

struct RowKey {
  uint64_t number = 0;
  std::string_view tie;

  auto operator<=>(const RowKey&) const = default;
};

Batch with_keys(const Batch& rows, const SortKeys& keys);
Batch without_keys(const Batch& keyed);
RowKey key_at(const arrow::RecordBatch& keyed, int64_t row);

// One sorted batch. Columns are gathered in the pool, and each is freed as soon as it has been.
Batch sort_batches(ThreadPool& pool, std::vector<Batch> keyed);

}  // namespace laketend::cluster
