#pragma once

#include <cstdint>

#include <arrow/type_fwd.h>

namespace laketend::parquet {

// The sum of a hash of each row, so that the order of rows and the cut into batches do not matter. Floats
// count by their bits.
uint64_t sum_of_row_hashes(const arrow::RecordBatch& batch);

}  // namespace laketend::parquet
