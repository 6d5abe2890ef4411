#include "laketend/parquet/field_match.h"

#include <algorithm>

#include "laketend/base/error.h"
#include "laketend/base/text.h"
#include "laketend/parquet/format/stored_schema.h"

namespace laketend::parquet {
namespace {

bool has_ids(const StoredNode& node) {
  return std::ranges::any_of(node.children,
                             [](const StoredNode& child) { return child.id || has_ids(child); });
}

template <typename Matches>
std::optional<size_t> find_one(const Field& field, std::span<const StoredName> siblings, Matches matches) {
  const auto first = std::ranges::find_if(siblings, matches);
  if (first == siblings.end()) return std::nullopt;
  if (std::any_of(first + 1, siblings.end(), matches)) {
    fail(ErrorKind::kCorrupt, "several columns of the file could be {}", field.name);
  }
  return first - siblings.begin();
}

}  // namespace

FieldMatcher::FieldMatcher(FieldMatch match, const StoredNode& root)
    : match_(match), file_has_ids_(has_ids(root)) {
  if (match == FieldMatch::kById && !file_has_ids_) {
    fail(ErrorKind::kCorrupt, "the table finds its columns by id, but the file has no field ids");
  }
}

std::optional<size_t> FieldMatcher::find(const Field& field, std::span<const StoredName> siblings,
                                         size_t likely) const {
  const auto find_where = [&](auto matches) {
    return likely < siblings.size() && matches(siblings[likely]) ? likely
                                                                 : find_one(field, siblings, matches);
  };
  if (match_ != FieldMatch::kByName && field.id) {
    if (file_has_ids_) return find_where([&](const StoredName& stored) { return stored.id == field.id; });
    return find_where(
        [&](const StoredName& stored) { return std::ranges::contains(field.aliases, stored.name); });
  }
  if (const auto exact =
          find_where([&](const StoredName& stored) { return stored.name == field.physical_name; })) {
    return exact;
  }
  return find_one(field, siblings, [&](const StoredName& stored) {
    return equals_ignoring_case(stored.name, field.physical_name);
  });
}

}  // namespace laketend::parquet
