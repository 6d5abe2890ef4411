#pragma once

#include <vector>

#include "laketend/cluster/rewrite.h"
#include "laketend/cluster/z_order.h"

namespace laketend::cluster {

// Makes the sort keys for the batches of a task.
class KeyMaker {
 public:
  // For z-order, reads a sample of the inputs.
  KeyMaker(Runtime& runtime, Store& store, const parquet::RewriteTask& task, const RowOrder& order);

  // Whether the keys come from this top-level column of the output.
  bool reads(size_t column) const;
  // `batch_columns` says where each such column is in the batch.
  SortKeys keys_of(const arrow::RecordBatch& batch, std::span<const int> batch_columns) const;

 private:
  std::vector<std::vector<int>> positions_;  // of each column in the output's schema
  std::vector<Ranks> ranks_;                 // empty unless interleaving
};

}  // namespace laketend::cluster
