#include "laketend/iceberg/projection.h"

#include <algorithm>

namespace laketend::iceberg {
namespace {

constexpr const char* kRowId = "_row_id";
constexpr const char* kLastUpdated = "_last_updated_sequence_number";

}  // namespace

const ScalarColumn* find_scalar(const std::vector<ScalarColumn>& columns, int32_t id) {
  const auto found =
      std::ranges::find(columns, id, [](const ScalarColumn& column) { return column.field->id; });
  return found == columns.end() ? nullptr : &*found;
}

parquet::InputFile input_file(const TableFiles& files, const ContentFile& file, const Schema& schema) {
  parquet::InputFile input{files.layout.locate(file.path), static_cast<uint64_t>(file.size), file.rows};
  const PartitionSpec& spec = files.metadata->spec(file.spec_id);
  if (!std::ranges::contains(spec.fields, std::string_view("identity"), &PartitionField::transform))
    return input;
  const std::vector<ScalarColumn> columns = scalar_columns(schema.fields);
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const ScalarColumn* column = find_scalar(columns, spec.fields[i].source_id);
    if (column == nullptr || spec.fields[i].transform != "identity") continue;
    // The partition value comes before a column that is found only through the name mapping.
    input.constants.push_back({column->path, file.partition[i], schema.match == FieldMatch::kByIdOrAlias});
  }
  return input;
}

std::vector<Field> lineage_fields() {
  return {{.name = kRowId, .physical_name = kRowId, .id = kRowIdId, .type = Type::kInt64},
          {.name = kLastUpdated, .physical_name = kLastUpdated, .id = kLastUpdatedId, .type = Type::kInt64}};
}

std::vector<parquet::Sequence> inherited_lineage(const ManifestEntry& entry) {
  std::vector<parquet::Sequence> sequences{{kLastUpdated, entry.sequence_number, 0}};
  if (entry.file.first_row_id) sequences.push_back({kRowId, *entry.file.first_row_id, 1});
  return sequences;
}

}  // namespace laketend::iceberg
