#include <arrow/extension_type.h>
#include <arrow/type.h>

#include "laketend/input/misfit.h"
#include "laketend/input/typed_rows.h"

namespace laketend::input {
namespace {

using Id = arrow::Type;

Field field_for(const std::string& name, const arrow::DataType& type);

std::vector<Field> fields_for(const arrow::FieldVector& fields) {
  std::vector<Field> converted;
  for (const auto& field : fields)
    in_column(field->name(), [&] { converted.push_back(field_for(field->name(), *field->type())); });
  return converted;
}

std::optional<Type> simple_type_for(const arrow::DataType& type) {
  switch (type.id()) {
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
      return Type::kInt64;
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return Type::kFloat;
    case Id::DOUBLE:
      return Type::kDouble;
    case Id::DATE32:
    case Id::DATE64:
      return Type::kDate;
    case Id::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? Type::kTimestampNtz
                                                                               : Type::kTimestamp;
    case Id::NA:
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW:
      return Type::kString;
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY:
      return Type::kBinary;
    default:
      return std::nullopt;
  }
}

Field field_for(const std::string& name, const arrow::DataType& type) {
  if (const auto simple = simple_type_for(type)) return {.name = name, .type = *simple};
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
    const int32_t scale = std::clamp(decimal->scale(), 0, 38);
    const int64_t whole = std::max<int64_t>(int64_t{decimal->precision()} - decimal->scale(), 0);
    const auto precision = static_cast<int32_t>(std::min<int64_t>(whole + scale, 38));
    return {.name = name, .type = Type::kDecimal, .precision = precision, .scale = scale};
  }
  switch (type.id()) {
    case Id::UINT64:
      return {.name = name, .type = Type::kDecimal, .precision = 20};
    case Id::DICTIONARY:
      return field_for(name, *static_cast<const arrow::DictionaryType&>(type).value_type());
    case Id::RUN_END_ENCODED:
      return field_for(name, *static_cast<const arrow::RunEndEncodedType&>(type).value_type());
    case Id::EXTENSION:
      return field_for(name, *static_cast<const arrow::ExtensionType&>(type).storage_type());
    case Id::STRUCT:
      if (type.num_fields() == 0) break;
      return {.name = name, .type = Type::kStruct, .children = fields_for(type.fields())};
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      Field key = field_for("key", *map.key_type());
      key.nullable = false;
      return {.name = name, .type = Type::kMap, .children = {key, field_for("value", *map.item_type())}};
    }
    default:
      if (dynamic_cast<const arrow::BaseListType*>(&type) == nullptr) break;
      return {.name = name, .type = Type::kList, .children = {field_for("element", *type.field(0)->type())}};
  }
  reject("a table cannot hold the type {}; convert the column first", type.ToString());
}

}  // namespace

std::vector<Field> infer_fields(const TypedFile& file) { return fields_for(file.schema()->fields()); }

}  // namespace laketend::input
