#include "laketend/codec/parquet/pages/dictionary.h"

#include <algorithm>
#include <array>
#include <cmath>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "laketend/base/short_copy.h"
#include "laketend/base/units.h"

namespace laketend::parquet {
namespace {

constexpr size_t kEntriesInCache = 2048;

template <size_t Width>
void gather_fixed(const char* __restrict table, std::span<const uint32_t> indices, char* __restrict out) {
  for (const uint32_t index : indices) {
    std::memcpy(out, table + (index * Width), Width);
    out += Width;
  }
}

// How many different values `draws` uniform draws from `domain` values give.
double expected_distinct(double domain, double draws) { return -domain * std::expm1(-draws / domain); }

}  // namespace

ValueTable::ValueTable(PlainValues values, size_t width) : values_(values), width_(width), longest_(width) {
  if (width > 0) return;
  uint32_t* offset = offsets_.extend(values.count + 1);
  *offset = 0;
  for_each_encoded(values, width, [&](std::string_view value) {
    offset[1] = offset[0] + static_cast<uint32_t>(value.size());
    ++offset;
    longest_ = std::max(longest_, value.size());
  });
}

PlainValues ValueTable::gather(std::span<const uint32_t> indices, Bytes& out) const {
  const char* const table = std::to_address(values_.bytes.begin());
  out.clear();
  if (width_ == 4) {
    gather_fixed<4>(table, indices, out.extend(indices.size() * 4));
  } else if (width_ == 8) {
    gather_fixed<8>(table, indices, out.extend(indices.size() * 8));
  } else if (width_ > 0) {
    for (const uint32_t index : indices) out.append(table + (index * width_), width_);
  } else {
    size_t size = 0;
    for (const uint32_t index : indices) size += offsets_[index + 1] - offsets_[index];
    char* at = out.extend(size + kCopySlack);
    for (const uint32_t index : indices)
      at = copy_value(values_.bytes, offsets_[index], offsets_[index + 1] - offsets_[index], at);
    out.resize(size);
  }
  return {out.view(), indices.size()};
}

Dictionary::Dictionary(size_t width) : width_(width) { resize(6); }

size_t Dictionary::home_of(uint64_t key) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return ((key ^ (key >> 32)) * kGoldenRatio) >> (64 - bits_);
}

void Dictionary::resize(int bits) {
  RawVector<Slot> old = std::exchange(slots_, RawVector<Slot>(size_t{1} << bits));
  bits_ = bits;
  std::ranges::fill(slots_, Slot{0, 0, kVacant});
  // Skipping the vacant ones by a branch would be mispredicted half the time.
  size_t used = 0;
  for (Slot* const packed = old.data(); const Slot slot : old) {
    packed[used] = slot;
    used += slot.offset != kVacant ? 1 : 0;
  }
  for (const Slot& slot : std::span(old).first(used)) {
    size_t at = home_of(slot.key);
    while (slots_[at].offset != kVacant) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

uint32_t Dictionary::add(Slot& slot, uint64_t key, std::string_view value) {
  const auto index = static_cast<uint32_t>(count_++);
  slot = {key, index, static_cast<uint32_t>(bytes_.size())};
  bytes_.append(value);
  // Collisions cost mispredicted branches, so a table that fits the cache stays sparse.
  // A larger one may be a little over half full, or it would double just as it reaches its limit.
  const size_t room = count_ <= kEntriesInCache ? slots_.size() / 8 : slots_.size() / 16 * 9;
  if (count_ > room) resize(bits_ + 1);
  return index;
}

template <typename T>
void Dictionary::intern_numbers(PlainValues values, uint32_t* indices) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < values.count; ++i) {
    const char* const value = &values.bytes[i * sizeof(T)];
    const uint64_t key = load_little_endian<T>(value);
    if (i + kAhead < values.count)
      __builtin_prefetch(&slots_[home_of(load_little_endian<T>(value + (kAhead * sizeof(T))))]);
    size_t at = home_of(key);
    while (slots_[at].key != key && slots_[at].offset != kVacant) at = (at + 1) & (slots_.size() - 1);
    indices[i] = slots_[at].offset != kVacant ? slots_[at].index : add(slots_[at], key, {value, sizeof(T)});
  }
}

uint32_t Dictionary::intern_hashed(std::string_view value, uint64_t key) {
  const auto holds_value = [&](const Slot& slot) {
    return slot.key == key && bytes_.size() - slot.offset >= value.size() &&
           std::memcmp(&bytes_[slot.offset], value.data(), value.size()) == 0;
  };
  size_t at = home_of(key);
  while (slots_[at].offset != kVacant && !holds_value(slots_[at])) at = (at + 1) & (slots_.size() - 1);
  return slots_[at].offset != kVacant ? slots_[at].index : add(slots_[at], key, value);
}

// A look-up misses the cache twice, at its slot and at the slot's bytes. In batches, the misses overlap.
void Dictionary::intern_bytes(PlainValues values, uint32_t* indices) {
  constexpr size_t kBatch = 32;
  std::array<std::string_view, kBatch> batch;
  std::array<uint64_t, kBatch> keys{};
  while (values.count > 0) {
    size_t count = 0;
    for_each_encoded({values.bytes, std::min(kBatch, values.count)}, width_, [&](std::string_view value) {
      batch[count] = value;
      keys[count] = XXH3_64bits(value.data(), value.size());
      __builtin_prefetch(&slots_[home_of(keys[count++])]);
    });
    for (size_t i = 0; i < count && count_ > kEntriesInCache; ++i) {
      const size_t offset = slots_[home_of(keys[i])].offset;
      if (offset == kVacant) continue;
      __builtin_prefetch(&bytes_[offset]);
      __builtin_prefetch(&bytes_[std::min(offset + batch[i].size(), bytes_.size()) - 1]);
    }
    for (size_t i = 0; i < count; ++i) *indices++ = intern_hashed(batch[i], keys[i]);
    values = {{batch[count - 1].end(), values.bytes.end()}, values.count - count};
  }
}

void Dictionary::intern(PlainValues values, uint32_t* indices) {
  if (width_ == sizeof(uint32_t)) {
    intern_numbers<uint32_t>(values, indices);
  } else if (width_ == sizeof(uint64_t)) {
    intern_numbers<uint64_t>(values, indices);
  } else {
    intern_bytes(values, indices);
  }
}

size_t max_dictionary_bytes(size_t width) { return width == 0 ? 4 * kMiB : kMiB; }

bool dictionary_pays(size_t width, size_t sampled, size_t distinct, size_t bytes, size_t expected,
                     double stored_share) {
  if (distinct == 0 || distinct >= sampled) return false;
  // The size of the domain that would give this many distinct values, by bisection.
  auto low = static_cast<double>(distinct);
  double high = low * low;
  while (high > low * 1.02) {
    const double domain = std::sqrt(low * high);
    (expected_distinct(domain, static_cast<double>(sampled)) < static_cast<double>(distinct) ? low : high) =
        domain;
  }
  const auto values = static_cast<double>(std::max(expected, sampled));
  const double entries = expected_distinct(high, values);
  const double entry_size = static_cast<double>(bytes) / static_cast<double>(distinct);
  const double with_dictionary = (entries * entry_size) + (values * std::log2(entries + 1) / 8);
  // Indices hardly compress and plain values do, so a narrow win is none.
  return entries * entry_size <= static_cast<double>(max_dictionary_bytes(width)) &&
         with_dictionary < 0.7 * values * entry_size * stored_share;
}

}  // namespace laketend::parquet
