#include "laketend/base/threads.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace laketend {
namespace {

thread_local bool on_pool_thread = false;

}  // namespace

struct ThreadPool::Job::State {
  IndexedWork work;
  size_t count = 0;
  size_t next = 0;
  size_t running = 0;
  std::exception_ptr failure;
  std::mutex mutex;
  std::condition_variable finished;

  // Runs indices until none is left to start.
  void drain() {
    std::unique_lock lock(mutex);
    while (next < count) {
      const size_t index = next++;
      ++running;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        work(index);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --running;
      if (thrown) next = count;
      if (!failure) failure = std::move(thrown);
    }
    if (running == 0) finished.notify_all();
  }

  std::exception_ptr await(bool cancel) {
    std::unique_lock lock(mutex);
    if (cancel) next = count;
    finished.wait(lock, [&] { return next == count && running == 0; });
    work = nullptr;
    return std::move(failure);
  }
};

ThreadPool::Job& ThreadPool::Job::operator=(Job&& other) noexcept {
  const Job replaced(std::move(*this));
  state_ = std::move(other.state_);
  return *this;
}

ThreadPool::Job::~Job() {
  if (state_) state_->await(true);
}

void ThreadPool::Job::wait() {
  const auto state = std::move(state_);
  if (!state) return;
  // A worker that only waited could leave the pool with nobody to do the work.
  if (on_pool_thread) state->drain();
  if (const auto failure = state->await(false)) std::rethrow_exception(failure);
}

struct ThreadPool::Workers {
  size_t size = 1;
  bool stopping = false;
  std::deque<std::shared_ptr<Job::State>> queue;
  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::jthread> threads;

  void serve() {
    on_pool_thread = true;
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [&] { return stopping || !queue.empty(); });
      if (queue.empty()) return;
      const auto job = queue.front();
      lock.unlock();
      job->drain();
      lock.lock();
      if (!queue.empty() && queue.front() == job) queue.pop_front();
    }
  }
};

ThreadPool::ThreadPool(size_t threads) : workers_(std::make_unique<Workers>()) {
  workers_->size = std::max<size_t>(threads, 1);
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(workers_->mutex);
    workers_->stopping = true;
  }
  workers_->wake.notify_all();
  workers_->threads.clear();
}

size_t ThreadPool::size() const { return workers_->size; }

ThreadPool::Job ThreadPool::start(size_t count, IndexedWork work) {
  Job job;
  job.state_ = std::make_shared<Job::State>();
  job.state_->work = std::move(work);
  job.state_->count = count;
  {
    const std::scoped_lock lock(workers_->mutex);
    while (workers_->threads.size() < workers_->size) {
      workers_->threads.emplace_back([workers = workers_.get()] { workers->serve(); });
    }
    workers_->queue.push_back(job.state_);
  }
  workers_->wake.notify_all();
  return job;
}

void for_each_concurrently(size_t count, size_t width, const IndexedWork& work) {
  if (count <= 1 || width <= 1) {
    for (size_t i = 0; i < count; ++i) work(i);
    return;
  }
  // These threads may compute in a pool's place only if they stand in for one of its workers.
  ThreadPool(std::min(count, width)).for_each(count, [&, for_worker = on_pool_thread](size_t i) {
    on_pool_thread = for_worker;
    work(i);
  });
}

}  // namespace laketend
