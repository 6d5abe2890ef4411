#include "laketend/graph/lineage.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace laketend::graph {
namespace {

using CommitsById = std::unordered_map<std::string_view, const Commit*>;
using Distances = std::unordered_map<const Commit*, size_t>;

Distances distances_from(const Commit& head, const CommitsById& known) {
  std::vector<const Commit*> queue{known.at(head.id)};
  Distances distances{{queue.front(), 0}};
  for (size_t next = 0; next < queue.size(); ++next) {
    const Commit* const commit = queue[next];
    for (const std::string* id : {&commit->parent, &commit->merged_parent}) {
      const auto parent = known.find(*id);
      if (parent != known.end() && distances.emplace(parent->second, distances.at(commit) + 1).second) {
        queue.push_back(parent->second);
      }
    }
  }
  return distances;
}

}  // namespace

const Commit* head_commit(std::span<const Commit> commits) {
  const auto head = std::ranges::max_element(commits, {}, [](const Commit& commit) {
    return std::tie(commit.version, commit.created_micros, commit.id);
  });
  return head == commits.end() ? nullptr : &*head;
}

std::vector<Commit> merge_bases(std::span<const Commit> left, std::span<const Commit> right) {
  if (left.empty() || right.empty()) return {};
  CommitsById known;
  for (const auto commits : {left, right}) {
    for (const Commit& commit : commits) known.emplace(commit.id, &commit);
  }
  const Distances from_right = distances_from(*head_commit(right), known);
  std::vector<Commit> bases;
  size_t shortest = std::numeric_limits<size_t>::max();
  for (const auto& [commit, distance] : distances_from(*head_commit(left), known)) {
    const auto other = from_right.find(commit);
    if (other == from_right.end() || distance + other->second > shortest) continue;
    if (distance + other->second < shortest) bases.clear();
    shortest = distance + other->second;
    bases.push_back(*commit);
  }
  return bases;
}

}  // namespace laketend::graph
