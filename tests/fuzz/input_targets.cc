#include <arrow/record_batch.h>

#include "fuzz/targets.h"
#include "laketend/input/input.h"

namespace laketend::fuzz {
namespace {

void read_all(const input::Input& file, const std::vector<Field>& fields) {
  file.read({.fields = fields, .ignore_other_columns = true}, [](const input::Batch& batch) {
    require(batch.rows->num_rows() > 0 && batch.rows->ValidateFull().ok(), "a batch has rows and is valid");
  });
}

void as_new_table(std::string_view bytes) {
  const auto file = input::Input::from_bytes("input", std::string(bytes));
  read_all(file, file.infer_schema().fields);
}

// The first byte picks the type of the column "v", and whether it is nested.
void into_column(std::string_view bytes) {
  constexpr unsigned kFlatTypes = static_cast<unsigned>(Type::kVariant) + 1;
  const unsigned choice = take_byte(bytes);
  Field field{.name = "v", .type = static_cast<Type>(choice % kFlatTypes), .precision = 9, .scale = 2};
  const unsigned nesting = choice / kFlatTypes % 4;
  if (nesting == 1) field = {.name = "v", .type = Type::kList, .children = {field}};
  if (nesting == 2) field = {.name = "v", .type = Type::kStruct, .children = {field}};
  if (nesting == 3)
    field = {.name = "v", .type = Type::kMap, .children = {{.name = "key", .type = Type::kInt32}, field}};
  read_all(input::Input::from_bytes("input", std::string(bytes)), {field});
}

}  // namespace

std::vector<Target> targets() { return {{"input_new_table", as_new_table}, {"input_column", into_column}}; }

}  // namespace laketend::fuzz
