#include "laketend/parquet/arrow_types.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include "laketend/base/bytes.h"
#include "laketend/parquet/arrow_status.h"

namespace laketend::parquet {
namespace {

arrow::FieldVector to_arrow_fields(const std::vector<Field>& fields) {
  arrow::FieldVector converted;
  for (const Field& field : fields) converted.push_back(arrow::field(field.name, to_arrow_type(field)));
  return converted;
}

std::shared_ptr<arrow::Buffer> fixed_width_bytes(const Field& field, const Value& value, int width) {
  std::string bytes;
  if (const auto* flag = std::get_if<bool>(&value)) append_little_endian(bytes, *flag);
  if (const auto* number = std::get_if<int64_t>(&value)) append_little_endian(bytes, Int128{*number});
  if (const auto* unscaled = std::get_if<Int128>(&value)) append_little_endian(bytes, *unscaled);
  if (const auto* text = std::get_if<std::string>(&value)) bytes = *text;
  if (const auto* real = std::get_if<double>(&value)) {
    if (field.type == Type::kFloat) append_little_endian(bytes, static_cast<float>(*real));
    if (field.type == Type::kDouble) append_little_endian(bytes, *real);
  }
  if (std::ssize(bytes) < width) fail(ErrorKind::kCorrupt, "a value does not fit column {}", field.name);
  return arrow::Buffer::FromString(std::move(bytes));
}

std::shared_ptr<arrow::Scalar> to_scalar(const Field& field, const Value& value) {
  const auto type = to_arrow_type(field);
  if (field.type == Type::kString) return std::make_shared<arrow::StringScalar>(std::get<std::string>(value));
  if (field.type == Type::kBinary) return std::make_shared<arrow::BinaryScalar>(std::get<std::string>(value));
  if (field.is_nested() || field.type == Type::kVariant) {
    fail(ErrorKind::kRefused, "the nested column {} cannot have a constant value", field.name);
  }
  const auto data =
      arrow::ArrayData::Make(type, 1, {nullptr, fixed_width_bytes(field, value, type->byte_width())}, 0);
  return unwrap(arrow::MakeArray(data)->GetScalar(0));
}

}  // namespace

std::shared_ptr<arrow::DataType> to_arrow_type(const Field& field) {
  switch (field.type) {
    case Type::kVoid:
      return arrow::null();
    case Type::kBoolean:
      return arrow::boolean();
    case Type::kInt8:
      return arrow::int8();
    case Type::kInt16:
      return arrow::int16();
    case Type::kInt32:
      return arrow::int32();
    case Type::kInt64:
      return arrow::int64();
    case Type::kFloat:
      return arrow::float32();
    case Type::kDouble:
      return arrow::float64();
    case Type::kDecimal:
      return unwrap(arrow::Decimal128Type::Make(field.precision, field.scale));
    case Type::kDate:
      return arrow::date32();
    case Type::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case Type::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Type::kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Type::kTimestampNanos:
      return arrow::timestamp(arrow::TimeUnit::NANO, "UTC");
    case Type::kTimestampNtzNanos:
      return arrow::timestamp(arrow::TimeUnit::NANO);
    case Type::kString:
      return arrow::utf8();
    case Type::kBinary:
      return arrow::binary();
    case Type::kFixed:
      return arrow::fixed_size_binary(field.precision);
    case Type::kUuid:
      return arrow::fixed_size_binary(16);
    case Type::kVariant:
      return arrow::struct_(
          {arrow::field("metadata", arrow::binary()), arrow::field("value", arrow::binary())});
    case Type::kStruct:
      return arrow::struct_(to_arrow_fields(field.children));
    case Type::kList:
      return arrow::list(arrow::field("element", to_arrow_type(field.children.at(0))));
    case Type::kMap:
      return arrow::map(to_arrow_type(field.children.at(0)), to_arrow_type(field.children.at(1)));
  }
  std::unreachable();
}

std::shared_ptr<arrow::Schema> to_arrow_schema(const Schema& schema) {
  return arrow::schema(to_arrow_fields(schema.fields));
}

std::shared_ptr<arrow::Array> repeat_value(const Field& field, const Value& value, int64_t length) {
  if (is_null(value) || field.type == Type::kVoid)
    return unwrap(arrow::MakeArrayOfNull(to_arrow_type(field), length));
  return unwrap(arrow::MakeArrayFromScalar(*to_scalar(field, value), length));
}

Value value_at(const arrow::Array& array, int64_t index) {
  if (array.IsNull(index)) return {};
  const arrow::ArrayData& data = *array.data();
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(array).Value(index);
    case arrow::Type::INT8:
      return int64_t{data.GetValues<int8_t>(1)[index]};
    case arrow::Type::INT16:
      return int64_t{data.GetValues<int16_t>(1)[index]};
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return int64_t{data.GetValues<int32_t>(1)[index]};
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return data.GetValues<int64_t>(1)[index];
    case arrow::Type::FLOAT:
      return double{data.GetValues<float>(1)[index]};
    case arrow::Type::DOUBLE:
      return data.GetValues<double>(1)[index];
    case arrow::Type::DECIMAL128:
      return load_little_endian<Int128>(
          reinterpret_cast<const char*>(static_cast<const arrow::Decimal128Array&>(array).GetValue(index)));
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).GetString(index);
    case arrow::Type::FIXED_SIZE_BINARY:
      return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetString(index);
    default:
      fail(ErrorKind::kFailed, "a value of type {} is not primitive", array.type()->ToString());
  }
}

}  // namespace laketend::parquet
