#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace laketend {

// A vector of plain values that grows without initializing them, for buffers that are about to be filled.
template <typename T>
  requires std::is_trivially_copyable_v<T>
class RawVector {
 public:
  RawVector() = default;
  explicit RawVector(size_t size) { resize(size); }
  RawVector(RawVector&& other) noexcept { *this = std::move(other); }
  RawVector& operator=(RawVector&& other) noexcept {
    items_ = std::move(other.items_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  ~RawVector() = default;

  T* data() { return items_.get(); }
  const T* data() const { return items_.get(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void clear() { size_ = 0; }
  void reserve(size_t capacity) {
    if (capacity > capacity_) reallocate(capacity);
  }
  void resize(size_t size) {
    if (size > capacity_) reallocate(std::max(size, 2 * capacity_));
    size_ = size;
  }
  // Returns the first of the new items.
  T* extend(size_t count) {
    resize(size_ + count);
    return end() - count;
  }
  void push_back(T item) { *extend(1) = item; }
  void append(const T* items, size_t count) {
    if (count > 0) std::memcpy(extend(count), items, count * sizeof(T));
  }

  void append(std::string_view bytes)
    requires std::is_same_v<T, char>
  {
    append(bytes.data(), bytes.size());
  }
  std::string_view view() const
    requires std::is_same_v<T, char>
  {
    return {data(), size_};
  }

 private:
  [[gnu::noinline]] void reallocate(size_t capacity) {
    auto larger = std::make_unique_for_overwrite<T[]>(capacity);
    if (size_ > 0) std::memcpy(larger.get(), data(), size_ * sizeof(T));
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<T[]> items_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

using Bytes = RawVector<char>;

}  // namespace laketend
