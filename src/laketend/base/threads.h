#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace laketend {

using IndexedWork = std::function<void(size_t)>;

// A fixed number of threads for computing, shared by all jobs of a process.
class ThreadPool {
 public:
  // Work that was handed to the pool. Dropping it cancels what has not started and waits for the rest.
  class Job {
   public:
    Job() = default;
    Job(Job&& other) noexcept = default;
    Job& operator=(Job&& other) noexcept;
    ~Job();

    // Rethrows the first failure, after which no further index was started.
    void wait();

   private:
    friend class ThreadPool;
    struct State;
    std::shared_ptr<State> state_;
  };

  explicit ThreadPool(size_t threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  size_t size() const;

  // Starts work(0) to work(count - 1), in that order and after older jobs. Work may itself start and wait.
  [[nodiscard]] Job start(size_t count, IndexedWork work);
  void for_each(size_t count, IndexedWork work) { start(count, std::move(work)).wait(); }

 private:
  struct Workers;
  std::unique_ptr<Workers> workers_;
};

// Like ThreadPool::for_each, on up to `width` threads of its own: for work that mostly waits.
void for_each_concurrently(size_t count, size_t width, const IndexedWork& work);

}  // namespace laketend
