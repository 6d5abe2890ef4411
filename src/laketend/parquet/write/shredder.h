#pragma once

#include <arrow/type_fwd.h>

namespace laketend::parquet {

class ChunkBuilder;

// Appends the levels and values that a top-level column, in its table's Arrow type, has for the builder's
// leaf.
void shred(const arrow::Array& column, ChunkBuilder& builder);

}  // namespace laketend::parquet
