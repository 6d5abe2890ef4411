#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "laketend/cluster/sort_key.h"

namespace laketend::cluster {

// Where a column's values stand among a sample of them. Interleaving these ranks instead of the values' own
// bits gives every column the same weight, however skewed it is and however long the prefix its strings
// share.
class Ranks {
 public:
  static constexpr int kBits = 12;

  explicit Ranks(const arrow::ArrayVector& sample);

  std::vector<uint16_t> of(const arrow::Array& column) const;

 private:
  template <typename Key>
  std::vector<Key> choose_marks(std::vector<Key> values, size_t nulls);

  // Some of the sample's values, ascending, in the one of these that suits the type.
  std::vector<uint64_t> number_marks_;
  std::vector<std::string> byte_marks_;
  // Below the first mark, at it, between it and the second, and so on.
  std::vector<uint16_t> ranks_;
};

SortKeys z_order_keys(const std::vector<Ranks>& ranks, const arrow::ArrayVector& columns);

}  // namespace laketend::cluster
