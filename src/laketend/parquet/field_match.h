#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "laketend/base/schema.h"

namespace laketend::parquet {

struct StoredNode;

struct StoredName {
  std::string_view name;
  std::optional<int32_t> id;
};

// Finds a table's fields in one file. Both the page paths and the decode path ask it, so they cannot
// disagree.
class FieldMatcher {
 public:
  FieldMatcher(FieldMatch match, const StoredNode& root);

  // The position of `field` among its stored siblings. `likely` is tried first.
  std::optional<size_t> find(const Field& field, std::span<const StoredName> siblings, size_t likely) const;

 private:
  FieldMatch match_;
  bool file_has_ids_;
};

}  // namespace laketend::parquet
