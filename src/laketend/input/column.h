#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "laketend/base/schema.h"
#include "laketend/input/input.h"

namespace laketend::input {

// Builds the Arrow array of one field, and holds it to the field's rules about null.
class Column {
 public:
  // One for each wanted field. `wanted` must outlive them.
  static std::vector<Column> for_fields(const Wanted& wanted);

  const Field& field() const { return *field_; }
  const std::string& path() const { return path_; }  // such as "address.zip"
  bool takes_null() const { return why_not_null_.empty(); }
  std::vector<Column>& children() { return children_; }

  void append_null();
  void append(const Value& value);  // of a primitive field, and not null
  void append_bytes(std::string_view bytes);
  void append_variant(std::string_view metadata, std::string_view value);

  // A struct, list or map is opened, and then its children are appended to.
  void open();
  void append_map_key(const Value& key);
  void close_map();

  // Of a top-level column, which then starts again.
  std::shared_ptr<arrow::Array> finish();

 private:
  Column(const Field& field, std::string path, std::shared_ptr<arrow::ArrayBuilder> builder);

  const Field* field_;
  std::string path_;
  std::string_view why_not_null_;
  std::shared_ptr<arrow::ArrayBuilder> builder_;
  std::vector<Column> children_;
  std::vector<Value> map_keys_;  // of the open map
};

}  // namespace laketend::input
