#include "laketend/base/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "laketend/base/text.h"

namespace laketend {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates) {
  const std::string wanted = to_lower(typed);
  const std::string stem = wanted.substr(std::min(wanted.find_first_not_of('-'), wanted.size()));
  const std::string* best = nullptr;
  size_t best_distance = std::min<size_t>(stem.size() / 2, stem.size() > 9 ? 3 : 2) + 1;
  for (const std::string& candidate : candidates) {
    const std::string spelling = to_lower(candidate);
    size_t distance = edit_distance(wanted, spelling);
    if (stem.size() >= 4 && spelling.contains(stem)) distance = std::min<size_t>(distance, 2);
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best == nullptr ? "" : "; did you mean '" + *best + "'?";
}

}  // namespace laketend
