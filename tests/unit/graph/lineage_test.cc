#include "laketend/graph/lineage.h"

#include <algorithm>

#include <gtest/gtest.h>

namespace laketend::graph {
namespace {

using Commits = std::vector<Commit>;
using Ids = std::vector<std::string>;

Commits then(Commits commits, const std::string& id, const std::string& merged = {}) {
  const Commit* const head = head_commit(commits);
  Commit next{.id = id,
              .version = head == nullptr ? 1 : head->version + 1,
              .parent = head == nullptr ? "" : head->id,
              .merged_parent = merged};
  commits.push_back(std::move(next));
  return commits;
}

Ids bases(const Commits& left, const Commits& right) {
  Ids ids;
  for (const Commit& base : merge_bases(left, right)) ids.push_back(base.id);
  std::ranges::sort(ids);
  return ids;
}

TEST(Lineage, TheHeadHasTheHighestVersionThenTheLatestTime) {
  const Commits commits{{.id = "z", .version = 1, .created_micros = 9},
                        {.id = "a", .version = 2, .created_micros = 5},
                        {.id = "b", .version = 2, .created_micros = 4}};
  EXPECT_EQ(head_commit(commits)->id, "a");
  EXPECT_EQ(head_commit({}), nullptr);
}

TEST(Lineage, TheBaseMovesWithEachMerge) {
  const Commits fork = then(then({}, "m1"), "m2");
  const Commits main = then(fork, "m3");
  const Commits branch = then(fork, "b1");
  EXPECT_EQ(bases(main, fork), Ids{"m2"});
  EXPECT_EQ(bases(main, branch), Ids{"m2"});
  EXPECT_EQ(bases(then(main, "m4"), then(branch, "b2", "m3")), Ids{"m3"});
  EXPECT_EQ(bases(then(main, "m4", "b1"), then(branch, "b2")), Ids{"b1"});
  EXPECT_EQ(bases(then(main, "m4", "b1"), then(branch, "b2", "m3")), (Ids{"b1", "m3"}));
}

TEST(Lineage, DamagedHistoriesEnd) {
  const Commits circle{{.id = "a", .version = 1, .parent = "b"}, {.id = "b", .version = 2, .parent = "a"}};
  EXPECT_EQ(bases(circle, then({}, "other", "unknown")), Ids{});
  EXPECT_EQ(bases(circle, {}), Ids{});
}

}  // namespace
}  // namespace laketend::graph
