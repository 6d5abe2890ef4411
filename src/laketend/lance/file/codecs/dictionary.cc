#include "laketend/lance/file/codecs/dictionary.h"

#include "laketend/lance/file/damage.h"

namespace laketend::lance {
namespace {

uint64_t mix(uint64_t left, uint64_t right) {
  const auto product = static_cast<__uint128_t>(left ^ 0x2D358DCCAA6C78A5) * (right ^ 0x8BB84B93962EACC9);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// The value itself if it has up to 7 bytes, or always 8; else a hash.
uint64_t key_of(std::string_view value, bool is_word) {
  const char* const bytes = std::to_address(value.begin());
  const size_t size = value.size();
  if (is_word) return load_little_endian<uint64_t>(bytes);
  if (size < 8) return load_unsigned(bytes, size) | size << 56;
  uint64_t hash = size;
  for (size_t at = 0; at + 8 < size; at += 8)
    hash = mix(hash, load_little_endian<uint64_t>(bytes + at)) + hash;
  return (mix(hash, load_little_endian<uint64_t>(bytes + size - 8)) + hash) | uint64_t{1} << 63;
}

class EntryTable {
 public:
  explicit EntryTable(const Leaf& leaf) : is_word_(leaf.width == 8) {}

  std::vector<std::string_view> entries;

  uint32_t find_or_add(std::string_view value) {
    const uint64_t key = key_of(value, is_word_);
    const bool key_is_value = is_word_ || value.size() < 8;
    for (size_t at = home(key);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.index == kFree) return add(at, key, value);
      if (slot.key == key && (key_is_value || entries[slot.index] == value)) return slot.index;
    }
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  struct Slot {
    uint64_t key = 0;
    uint32_t index = kFree;
  };

  size_t home(uint64_t key) const { return mix(key, 0) & (slots_.size() - 1); }

  [[gnu::noinline]] uint32_t add(size_t at, uint64_t key, std::string_view value) {
    const auto index = static_cast<uint32_t>(entries.size());
    slots_[at] = {key, index};
    entries.push_back(value);
    if (2 * entries.size() > slots_.size()) grow();
    return index;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (slot.index == kFree) continue;
      size_t at = home(slot.key);
      while (slots_[at].index != kFree) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  bool is_word_;
  std::vector<Slot> slots_ = std::vector<Slot>(1024);
};

}  // namespace

std::optional<Dictionary> build_dictionary(const Strand& strand, size_t limit) {
  const Tier& values = strand.values();
  EntryTable table(strand.leaf());
  Dictionary dictionary{.indices = RawVector<uint32_t>(values.size)};
  uint32_t index = 0;
  for (size_t slot = 0; slot < values.size; ++slot) {
    if (values.is_valid(slot)) index = table.find_or_add(strand.value(slot));
    if (index >= limit) return std::nullopt;
    dictionary.indices[slot] = index;
  }
  dictionary.entries = std::move(table.entries);
  for (const std::string_view entry : dictionary.entries) dictionary.entry_bytes += entry.size();
  return dictionary;
}

bool values_repeat(const Strand& strand) {
  constexpr size_t kStretches = 32;
  constexpr size_t kStretchSize = 128;
  const Tier& values = strand.values();
  EntryTable table(strand.leaf());
  size_t sampled = 0;
  for (size_t stretch = 0; stretch < kStretches; ++stretch) {
    const size_t begin = stretch * values.size / kStretches;
    const size_t end = std::min(begin + kStretchSize, (stretch + 1) * values.size / kStretches);
    for (size_t slot = begin; slot < end; ++slot) {
      if (!values.is_valid(slot)) continue;
      table.find_or_add(strand.value(slot));
      ++sampled;
    }
  }
  return 10 * table.entries.size() <= 9 * sampled;
}

void append_entries(const Strand& dictionary, const char* indices, size_t index_width, const uint8_t* valid,
                    size_t count, Strand& out) {
  const size_t entries = dictionary.values().size;
  const size_t width = out.leaf().width;
  const bool varies = out.leaf().varies();
  char* const fixed = out.bytes.extend(count * width);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t index = load_unsigned(indices + (i * index_width), index_width);
    const bool is_valid = valid == nullptr || valid[i] != 0;
    require_intact(index < entries || !is_valid, "a dictionary index");
    if (varies) {
      if (is_valid) out.bytes.append(dictionary.value(index));
      out.end_value();
    } else if (!is_valid) {
      std::memset(fixed + (i * width), 0, width);
    } else if (width == 8) {
      std::memcpy(fixed + (i * 8), dictionary.bytes.data() + (index * 8), 8);
    } else {
      std::memcpy(fixed + (i * width), dictionary.bytes.data() + (index * width), width);
    }
  }
}

Bytes resize_indices(const RawVector<uint32_t>& indices, size_t width) {
  Bytes resized((indices.size() * width) + sizeof(uint64_t));
  for (size_t i = 0; i < indices.size(); ++i) {
    const uint64_t index = indices[i];
    std::memcpy(resized.data() + (i * width), &index, sizeof index);
  }
  resized.resize(indices.size() * width);
  return resized;
}

}  // namespace laketend::lance
