#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace laketend {

// Loads items ahead of their use, on threads of its own, and hands them out in order.
template <typename Item>
class Prefetcher {
 public:
  // Loads weights.size() items, `width` at a time, while those not yet taken weigh less than `window`.
  Prefetcher(std::vector<uint64_t> weights, size_t width, uint64_t window, std::function<Item(size_t)> load)
      : weights_(std::move(weights)), window_(window), load_(std::move(load)) {
    for (size_t i = 0; i < std::min(width, weights_.size()); ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }
  }
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  // Throws what loading the item threw.
  Item next() {
    std::unique_lock lock(mutex_);
    loaded_.wait(lock, [&] { return ready_.contains(taken_); });
    auto node = ready_.extract(taken_);
    ahead_ -= weights_[taken_++];
    room_.notify_all();
    if (std::optional<Item>& item = node.mapped().item) return std::move(*item);
    std::rethrow_exception(node.mapped().failure);
  }

 private:
  struct Outcome {
    std::optional<Item> item;
    std::exception_ptr failure;
  };

  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (room_.wait(lock, stop, [&] { return started_ == taken_ || ahead_ < window_; })) {
      if (stop.stop_requested() || started_ == weights_.size()) return;
      const size_t index = started_++;
      ahead_ += weights_[index];
      lock.unlock();
      Outcome outcome;
      try {
        outcome.item.emplace(load_(index));
      } catch (...) {
        outcome.failure = std::current_exception();
      }
      lock.lock();
      ready_.emplace(index, std::move(outcome));
      if (index == taken_) loaded_.notify_one();
    }
  }

  std::vector<uint64_t> weights_;
  uint64_t window_;
  std::function<Item(size_t)> load_;
  std::map<size_t, Outcome> ready_;
  size_t started_ = 0;
  size_t taken_ = 0;
  uint64_t ahead_ = 0;
  std::mutex mutex_;
  std::condition_variable loaded_;
  std::condition_variable_any room_;
  std::vector<std::jthread> threads_;
};

}  // namespace laketend
