#include "laketend/base/threads.h"

#include <atomic>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include "laketend/base/memory_budget.h"
#include "support/errors.h"

namespace laketend {
namespace {

TEST(ThreadPool, RunsEachIndexOnce) {
  ThreadPool pool(4);
  std::vector<int> runs(1000);
  pool.for_each(runs.size(), [&](size_t i) { ++runs[i]; });
  pool.for_each(0, [&](size_t) { ++runs[0]; });
  EXPECT_EQ(runs, std::vector<int>(1000, 1));
}

TEST(ThreadPool, StartsNothingAfterAFailureAndStaysUsable) {
  ThreadPool pool(1);
  size_t started = 0;
  const auto work = [&](size_t i) {
    ++started;
    if (i == 2) fail(ErrorKind::kConflict, "third");
  };
  EXPECT_TRUE(test::fails_with(ErrorKind::kConflict, "third", [&] { pool.for_each(10, work); }));
  pool.for_each(2, work);
  EXPECT_EQ(started, 5);
}

TEST(ThreadPool, WorkMayWaitForWorkEvenOnOneThread) {
  ThreadPool pool(1);
  std::atomic<int> runs = 0;
  pool.for_each(3, [&](size_t) {
    for_each_concurrently(4, 2, [&](size_t) { pool.for_each(5, [&](size_t) { ++runs; }); });
  });
  EXPECT_EQ(runs, 60);
}

TEST(ThreadPool, DroppingAJobCancelsWhatHasNotStarted) {
  ThreadPool pool(1);
  std::latch release(1);
  auto blocker = pool.start(1, [&](size_t) { release.wait(); });
  std::atomic<int> runs = 0;
  std::ignore = pool.start(5, [&](size_t) { ++runs; });
  release.count_down();
  blocker.wait();
  pool.for_each(1, [](size_t) {});
  EXPECT_EQ(runs, 0);
}

TEST(ThreadPool, ThreadsThatMostlyWaitLeaveComputingToThePool) {
  ThreadPool pool(1);
  std::mutex mutex;
  std::set<std::thread::id> computers;
  for_each_concurrently(8, 8, [&](size_t) {
    pool.for_each(50, [&](size_t) {
      const std::scoped_lock lock(mutex);
      computers.insert(std::this_thread::get_id());
    });
  });
  EXPECT_EQ(computers.size(), 1);
}

TEST(ForEachConcurrently, HasTheWholeWidthInFlight) {
  std::latch all(16);
  for_each_concurrently(16, 16, [&](size_t) { all.arrive_and_wait(); });
  EXPECT_TRUE(all.try_wait());
}

TEST(MemoryBudget, NeverLendsMoreThanItsLimit) {
  MemoryBudget budget(100);
  std::atomic<uint64_t> lent = 0;
  for_each_concurrently(500, 8, [&](size_t i) {
    const uint64_t bytes = i * 37 % 101;
    const auto reservation = budget.reserve(bytes);
    EXPECT_LE(lent += bytes, 100);
    std::this_thread::yield();
    lent -= bytes;
  });
  EXPECT_EQ(budget.reserve(1000).get_deleter().bytes, 100);
}

}  // namespace
}  // namespace laketend
