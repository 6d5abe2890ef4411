#pragma once

#include <cstdint>
#include <memory>

#include <arrow/type_fwd.h>

#include "laketend/base/schema.h"

namespace laketend::parquet {

// Under logical names. Zoned timestamps are in UTC, a UUID is 16 fixed bytes, and a variant is a struct of
// `metadata` and `value`. Fields are nullable whatever the table demands, map keys excepted.
std::shared_ptr<arrow::DataType> to_arrow_type(const Field& field);
std::shared_ptr<arrow::Schema> to_arrow_schema(const Schema& schema);

// `length` copies of the value, which may be null for any type.
std::shared_ptr<arrow::Array> repeat_value(const Field& field, const Value& value, int64_t length);

// One element of a primitive array that has one of the types above.
Value value_at(const arrow::Array& array, int64_t index);

}  // namespace laketend::parquet
