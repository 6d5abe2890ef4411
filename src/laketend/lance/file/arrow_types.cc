#include "laketend/parquet/arrow_types.h"

#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/text.h"
#include "laketend/lance/file/schema.h"
#include "laketend/parquet/arrow_status.h"

namespace laketend::lance {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
using arrow::TimeUnit;

constexpr std::string_view kUnits[] = {"s", "ms", "us", "ns"};
constexpr size_t kLongestTypeName = 500;

// Where two names share a type, the first is written.
const std::vector<std::pair<std::string_view, ArrowType>>& plain_types() {
  static const std::vector<std::pair<std::string_view, ArrowType>> types = {
      {"null", arrow::null()},
      {"bool", arrow::boolean()},
      {"int8", arrow::int8()},
      {"uint8", arrow::uint8()},
      {"int16", arrow::int16()},
      {"uint16", arrow::uint16()},
      {"int32", arrow::int32()},
      {"uint32", arrow::uint32()},
      {"int64", arrow::int64()},
      {"uint64", arrow::uint64()},
      {"halffloat", arrow::float16()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"binary", arrow::binary()},
      {"large_string", arrow::large_utf8()},
      {"large_binary", arrow::large_binary()},
      {"json", arrow::large_binary()},
      {"blob", arrow::large_binary()},
      {"fixed_size_binary:2", arrow::fixed_size_binary(2)},
      {"lance.bfloat16", arrow::fixed_size_binary(2)},
      {"date32:day", arrow::date32()},
      {"date64:ms", arrow::date64()},
      {"time32:s", arrow::time32(TimeUnit::SECOND)},
      {"time32:ms", arrow::time32(TimeUnit::MILLI)},
      {"time64:us", arrow::time64(TimeUnit::MICRO)},
      {"time64:ns", arrow::time64(TimeUnit::NANO)},
      {"duration:s", arrow::duration(TimeUnit::SECOND)},
      {"duration:ms", arrow::duration(TimeUnit::MILLI)},
      {"duration:us", arrow::duration(TimeUnit::MICRO)},
      {"duration:ns", arrow::duration(TimeUnit::NANO)}};
  return types;
}

std::pair<std::string_view, std::string_view> cut_at(std::string_view text, size_t colon) {
  if (colon == std::string_view::npos) return {text, {}};
  return {text.substr(0, colon), text.substr(colon + 1)};
}
auto cut_first(std::string_view text) { return cut_at(text, text.find(':')); }
auto cut_last(std::string_view text) { return cut_at(text, text.rfind(':')); }

// 0 unless the text is a positive 32-bit number.
int32_t parse_size(std::string_view text) {
  const int64_t size = parse_integer(text).value_or(0);
  return size > 0 && size <= INT32_MAX ? static_cast<int32_t>(size) : 0;
}

ArrowType parse_decimal(std::string_view arguments) {
  const auto parts = split(arguments, ':');
  if (parts.size() != 3) return nullptr;
  const auto scale = parse_integer(parts[2]);
  if (!scale || *scale < INT8_MIN || *scale > INT8_MAX || (parts[0] != "128" && parts[0] != "256"))
    return nullptr;
  const auto id = parts[0] == "128" ? arrow::Type::DECIMAL128 : arrow::Type::DECIMAL256;
  return arrow::DecimalType::Make(id, parse_size(parts[1]), static_cast<int32_t>(*scale)).ValueOr(nullptr);
}

// A type without child fields; null if it is not known.
ArrowType parse_type(std::string_view name) {
  for (const auto& [known, type] : plain_types()) {
    if (name == known) return type;
  }
  if (name.size() > kLongestTypeName) return nullptr;
  const auto [kind, arguments] = cut_first(name);
  if (kind == "decimal") return parse_decimal(arguments);
  if (kind == "dict") return parse_type(cut_last(cut_last(arguments).first).first);
  if (kind == "fixed_size_binary" && parse_size(arguments) > 0) {
    return arrow::FixedSizeBinaryType::Make(parse_size(arguments)).ValueOr(nullptr);
  }
  if (kind == "fixed_size_list") {
    const auto [item_name, size] = cut_last(arguments);
    const ArrowType item = parse_type(item_name);
    return item && parse_size(size) > 0 ? arrow::fixed_size_list(item, parse_size(size)) : nullptr;
  }
  const auto [unit, zone] = cut_first(arguments);
  for (const TimeUnit::type known : TimeUnit::values()) {
    if (kind == "timestamp" && unit == kUnits[known])
      return arrow::timestamp(known, zone == "-" ? "" : std::string(zone));
  }
  return nullptr;
}

arrow::FieldVector to_arrow_fields(const std::vector<LanceField>& fields) {
  arrow::FieldVector converted;
  for (const LanceField& field : fields) {
    converted.push_back(arrow::field(field.name, to_arrow_type(field), field.nullable));
  }
  return converted;
}

ArrowType nested_type(const LanceField& field) {
  const std::string& name = field.logical_type;
  const arrow::FieldVector children = to_arrow_fields(field.children);
  if (name == "struct") return arrow::struct_(children);
  if (children.size() != 1) return nullptr;
  if (name == "list" || name == "list.struct") return arrow::list(children[0]);
  if (name == "large_list" || name == "large_list.struct") return arrow::large_list(children[0]);
  if (name == "map") return arrow::MapType::Make(children[0]->WithNullable(false)).ValueOr(nullptr);
  const auto [kind, size] = cut_last(name);
  if (kind != "fixed_size_list:struct" || parse_size(size) == 0) return nullptr;
  return arrow::fixed_size_list(children[0], parse_size(size));
}

std::string name_of_type(const arrow::DataType& type) {
  for (const auto& [name, known] : plain_types()) {
    if (type.Equals(*known)) return std::string(name);
  }
  const bool of_structs = type.num_fields() == 1 && type.field(0)->type()->id() == arrow::Type::STRUCT;
  switch (type.id()) {
    case arrow::Type::STRUCT:
      return "struct";
    case arrow::Type::MAP:
      return "map";
    case arrow::Type::LIST:
      return of_structs ? "list.struct" : "list";
    case arrow::Type::LARGE_LIST:
      return of_structs ? "large_list.struct" : "large_list";
    case arrow::Type::FIXED_SIZE_BINARY:
      return fmt::format("fixed_size_binary:{}", type.byte_width());
    case arrow::Type::FIXED_SIZE_LIST:
      return fmt::format("fixed_size_list:{}:{}", name_of_type(*type.field(0)->type()),
                         static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal:{}:{}:{}", decimal.bit_width(), decimal.precision(), decimal.scale());
    }
    case arrow::Type::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      return fmt::format("timestamp:{}:{}", kUnits[time.unit()],
                         time.timezone().empty() ? "-" : time.timezone());
    }
    default:
      fail(ErrorKind::kRefused, "Lance files cannot hold the type {}", type.ToString());
  }
}

Metadata to_metadata(const std::shared_ptr<const arrow::KeyValueMetadata>& pairs) {
  Metadata metadata;
  for (int64_t i = 0; pairs && i < pairs->size(); ++i) metadata.emplace(pairs->key(i), pairs->value(i));
  return metadata;
}

std::vector<LanceField> from_arrow_fields(const arrow::FieldVector& fields, int32_t& next_id) {
  std::vector<LanceField> converted;
  for (const auto& from : fields) {
    LanceField field{.name = from->name(),
                     .id = next_id++,
                     .logical_type = name_of_type(*from->type()),
                     .nullable = from->nullable(),
                     .metadata = to_metadata(from->metadata())};
    if (!parse_type(field.logical_type)) field.children = from_arrow_fields(from->type()->fields(), next_id);
    converted.push_back(std::move(field));
  }
  return converted;
}

Type nearest_scalar_type(const arrow::DataType& type) {
  using Id = arrow::Type;
  switch (type.id()) {
    case Id::NA:
      return Type::kVoid;
    case Id::BOOL:
      return Type::kBoolean;
    case Id::INT8:
      return Type::kInt8;
    case Id::UINT8:
    case Id::INT16:
      return Type::kInt16;
    case Id::UINT16:
    case Id::INT32:
      return Type::kInt32;
    case Id::UINT32:
    case Id::INT64:
    case Id::DURATION:
      return Type::kInt64;
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return Type::kFloat;
    case Id::DOUBLE:
      return Type::kDouble;
    case Id::DATE32:
    case Id::DATE64:
      return Type::kDate;
    case Id::TIME32:
    case Id::TIME64:
      return static_cast<const arrow::TimeType&>(type).unit() == TimeUnit::NANO ? Type::kInt64 : Type::kTime;
    case Id::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      if (time.unit() != TimeUnit::NANO)
        return time.timezone().empty() ? Type::kTimestampNtz : Type::kTimestamp;
      return time.timezone().empty() ? Type::kTimestampNtzNanos : Type::kTimestampNanos;
    }
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::DECIMAL128:  // those that the format-neutral decimal cannot hold
    case Id::DECIMAL256:
      return Type::kString;
    default:
      return Type::kBinary;
  }
}

Field nearest_field(const arrow::Field& from) {
  const arrow::DataType& type = *from.type();
  Field field{.name = from.name(),
              .physical_name = from.name(),
              .type = nearest_scalar_type(type),
              .nullable = from.nullable()};
  const auto* const decimal = dynamic_cast<const arrow::DecimalType*>(&type);
  if (decimal != nullptr && decimal->precision() <= 38 && decimal->scale() >= 0) {
    std::tie(field.type, field.precision, field.scale) =
        std::tuple(Type::kDecimal, decimal->precision(), decimal->scale());
  } else if (type.id() == arrow::Type::UINT64) {
    std::tie(field.type, field.precision) = std::tuple(Type::kDecimal, 20);
  } else if (type.id() == arrow::Type::FIXED_SIZE_BINARY) {
    std::tie(field.type, field.precision) = std::tuple(Type::kFixed, type.byte_width());
  } else if (type.id() == arrow::Type::MAP) {
    field.type = Type::kMap;
    field.children = nearest_field(*type.field(0)).children;
  } else if (type.id() == arrow::Type::STRUCT || type.num_fields() > 0) {
    field.type = type.id() == arrow::Type::STRUCT ? Type::kStruct : Type::kList;
    for (const auto& child : type.fields()) field.children.push_back(nearest_field(*child));
  }
  return field;
}

}  // namespace

std::shared_ptr<arrow::DataType> to_arrow_type(const LanceField& field) {
  ArrowType type = parse_type(field.logical_type);
  if (!type) type = nested_type(field);
  if (!type) fail(ErrorKind::kRefused, "column {} has the unknown type {}", field.name, field.logical_type);
  return type;
}

std::shared_ptr<arrow::Schema> to_arrow_schema(const LanceSchema& schema) {
  return arrow::schema(to_arrow_fields(schema.fields));
}

LanceSchema from_arrow_schema(const arrow::Schema& schema) {
  int32_t next_id = 0;
  return {.fields = from_arrow_fields(schema.fields(), next_id), .metadata = to_metadata(schema.metadata())};
}

Schema to_table_schema(const LanceSchema& schema) {
  Schema converted;
  for (const LanceField& field : schema.fields) {
    ArrowType type;
    try {
      type = to_arrow_type(field);
    } catch (const Error&) {
      type = arrow::binary();
    }
    converted.fields.push_back(nearest_field(arrow::Field(field.name, type, field.nullable)));
    converted.fields.back().id = field.id;
  }
  return converted;
}

std::shared_ptr<arrow::RecordBatch> to_table_batch(const LanceSchema& schema,
                                                   const arrow::RecordBatch& batch) {
  const auto wanted = parquet::to_arrow_schema(to_table_schema(schema));
  arrow::ArrayVector columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    auto column = arrow::compute::Cast(*batch.column(i), wanted->field(i)->type());
    if (!column.ok()) {
      fail(ErrorKind::kRefused, "column {} cannot be converted: {}", batch.column_name(i),
           column.status().message());
    }
    columns.push_back(unwrap(std::move(column)));
  }
  return arrow::RecordBatch::Make(wanted, batch.num_rows(), std::move(columns));
}

}  // namespace laketend::lance
