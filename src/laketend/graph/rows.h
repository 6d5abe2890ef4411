#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <arrow/type_fwd.h>

// The rows of a graph's own tables, by column name.
namespace laketend::graph {

// A null reads as empty or zero. kCorrupt if the column is absent or of another type.
class RowReader {
 public:
  explicit RowReader(const arrow::RecordBatch& batch) : batch_(&batch) {}

  bool has(const std::string& column) const;
  std::string_view text(const std::string& column, int64_t row) const;
  // Of an unsigned integer or a timestamp.
  int64_t number(const std::string& column, int64_t row) const;

 private:
  const arrow::Array& column_named(const std::string& name) const;

  const arrow::RecordBatch* batch_;
};

// Columns that it leaves out are null.
using Row = std::map<std::string, std::variant<std::string, int64_t>>;

std::shared_ptr<arrow::RecordBatch> make_batch(const std::shared_ptr<arrow::Schema>& schema,
                                               const std::vector<Row>& rows);

}  // namespace laketend::graph
