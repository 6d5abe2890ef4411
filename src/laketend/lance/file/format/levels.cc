#include "laketend/lance/file/format/levels.h"

#include <algorithm>

#include "laketend/lance/file/damage.h"

namespace laketend::lance {
namespace {

bool is_list(Layer layer) { return layer != Layer::kValidItem && layer != Layer::kNullableItem; }
bool has_nulls(Layer layer) {
  return layer == Layer::kNullableItem || layer == Layer::kNullableList ||
         layer == Layer::kNullableEmptyableList;
}
bool has_empties(Layer layer) {
  return layer == Layer::kEmptyableList || layer == Layer::kNullableEmptyableList;
}

uint16_t largest(const uint16_t* levels, size_t count) {
  uint16_t most = 0;
  for (size_t i = 0; levels != nullptr && i < count; ++i) most = std::max(most, levels[i]);
  return most;
}

Layer layer_of(const TierShape& shape, const Tier& tier, bool is_value) {
  const bool nulls = tier.has_nulls();
  if (is_value || shape.kind != TierShape::kList) return nulls ? Layer::kNullableItem : Layer::kValidItem;
  bool empties = false;
  for (size_t slot = 0; slot < tier.size && !empties; ++slot) {
    empties = tier.offsets[slot] == tier.offsets[slot + 1] && tier.is_valid(slot);
  }
  if (empties) return nulls ? Layer::kNullableEmptyableList : Layer::kEmptyableList;
  return nulls ? Layer::kNullableList : Layer::kValidList;
}

struct TierCodes {
  uint16_t null = 0;
  uint16_t empty = 0;
  uint16_t continuation = 0;  // the repetition level of a list's later items
};

void add_levels(const Strand& strand, const std::vector<TierCodes>& codes, size_t t, size_t slot,
                uint16_t repetition, Levels& out) {
  const auto add = [&](uint16_t definition) {
    out.repetition.push_back(repetition);
    out.definition.push_back(definition);
  };
  const Leaf& leaf = strand.leaf();
  for (;; ++t) {
    if (!strand.tiers[t].is_valid(slot)) return add(codes[t].null);
    if (t == leaf.value_tier) return add(0);
    if (leaf.tiers[t].kind == TierShape::kList) break;
  }
  const uint64_t begin = strand.tiers[t].offsets[slot];
  const uint64_t end = strand.tiers[t].offsets[slot + 1];
  if (begin == end) return add(codes[t].empty);
  for (uint64_t item = begin; item < end; ++item) {
    if (t + 1 == leaf.value_tier) {
      add(strand.values().is_valid(item) ? 0 : codes[t + 1].null);
    } else {
      add_levels(strand, codes, t + 1, item, repetition, out);
    }
    repetition = codes[t].continuation;
  }
}

}  // namespace

LevelMeaning::LevelMeaning(const Leaf& leaf, const std::vector<Layer>& layers)
    : stops_{{leaf.value_tier + 1, false}} {
  require_known(layers.size() == leaf.value_tier + 1, "a page that is nested otherwise than its column");
  for (size_t i = 0; i < layers.size(); ++i) {
    const size_t tier = leaf.value_tier - i;
    require_known(is_list(layers[i]) == (leaf.tiers[tier].kind == TierShape::kList),
                  "a page that is nested otherwise than its column");
    if (is_list(layers[i])) first_tiers_.push_back(tier + 1);
    if (has_nulls(layers[i])) stops_.push_back({tier, true});
    if (has_empties(layers[i])) stops_.push_back({tier, false});
    if (first_tiers_.empty()) max_visible_ = max_definition();
  }
  first_tiers_.push_back(0);
}

void LevelMeaning::append(const uint16_t* repetition, const uint16_t* definition, size_t count,
                          Strand& out) const {
  if (count == 0) return;
  const uint16_t deepest = largest(definition, count);
  require_intact(deepest <= max_definition() && largest(repetition, count) <= max_repetition() &&
                     (repetition != nullptr || max_repetition() == 0),
                 "a page's nesting");
  if (deepest == 0) definition = nullptr;
  if (max_repetition() == 0) return append_without_lists(definition, count, out);
  append_with_lists(repetition, definition, count, out);
}

void LevelMeaning::append_without_lists(const uint16_t* definition, size_t count, Strand& out) const {
  const Leaf& leaf = out.leaf();
  const size_t done = out.values().size;
  size_t period = 1;  // values for each slot of the tier
  uint16_t last_valid = 0;
  for (size_t t = leaf.value_tier + 1; t-- > 0;) {
    if (t < leaf.value_tier) period *= leaf.tiers[t].fan;
    const size_t first = (period - (done % period)) % period;
    const size_t slots = first < count ? (count - first + period - 1) / period : 0;
    if (definition == nullptr || last_valid == max_definition()) {
      out.tiers[t].add_valid(slots);
      continue;
    }
    uint8_t* const valid = out.tiers[t].add_nullable(slots);
    if (period == 1) {
      for (size_t i = 0; i < slots; ++i) valid[i] = definition[i] <= last_valid ? 1 : 0;
    } else {
      for (size_t i = 0; i < slots; ++i) valid[i] = definition[first + (i * period)] <= last_valid ? 1 : 0;
    }
    if (stops_[last_valid + 1].tier == t) ++last_valid;
  }
}

void LevelMeaning::append_with_lists(const uint16_t* repetition, const uint16_t* definition, size_t count,
                                     Strand& out) const {
  const Leaf& leaf = out.leaf();
  for (size_t i = 0; i < count; ++i) {
    const size_t first = first_tiers_[repetition[i]];
    const Stop stop = stops_[definition != nullptr ? definition[i] : 0];
    if (first > 0) {
      Tier& list = out.tiers[first - 1];
      require_intact(
          stop.tier >= first && list.size > 0 && list.offsets[list.size] > list.offsets[list.size - 1],
          "a page's nesting");
      ++list.offsets[list.size];
    }
    for (size_t t = first; t <= leaf.value_tier; ++t) {
      Tier& tier = out.tiers[t];
      if (stop.is_null && t >= stop.tier) {
        *tier.add_nullable(1) = 0;
      } else {
        if (!tier.valid.empty()) tier.valid.push_back(1);
        ++tier.size;
      }
      if (leaf.tiers[t].kind != TierShape::kList) continue;
      tier.offsets.push_back(tier.offsets.end()[-1] + (t < stop.tier ? 1 : 0));
      if (t >= stop.tier) break;
    }
  }
}

Levels levels_of(const Strand& strand) {
  const Leaf& leaf = strand.leaf();
  Levels levels;
  std::vector<TierCodes> codes(leaf.value_tier + 1);
  uint16_t definitions = 0;
  uint16_t lists = 0;
  for (size_t t = leaf.value_tier + 1; t-- > 0;) {
    const Layer layer = layer_of(leaf.tiers[t], strand.tiers[t], t == leaf.value_tier);
    levels.layers.push_back(layer);
    if (has_nulls(layer)) codes[t].null = ++definitions;
    if (has_empties(layer)) codes[t].empty = ++definitions;
    if (is_list(layer)) codes[t].continuation = lists++;
  }
  if (lists > 0) {
    levels.repetition.reserve(strand.rows() + strand.values().size);
    levels.definition.reserve(strand.rows() + strand.values().size);
    for (size_t row = 0; row < strand.rows(); ++row) add_levels(strand, codes, 0, row, lists, levels);
    if (definitions == 0) levels.definition.clear();
  } else if (definitions > 0) {
    const size_t count = strand.values().size;
    uint16_t* const definition = levels.definition.extend(count);
    std::fill_n(definition, count, 0);
    for (size_t t = leaf.value_tier + 1; t-- > 0;) {
      const uint16_t code = codes[t].null;
      if (code == 0) continue;
      const uint8_t* const valid = strand.tiers[t].valid.data();
      if (const size_t period = count / strand.tiers[t].size; period > 1) {
        for (size_t i = 0; i < count; ++i) definition[i] = valid[i / period] != 0 ? definition[i] : code;
      } else {
        for (size_t i = 0; i < count; ++i) definition[i] = valid[i] != 0 ? definition[i] : code;
      }
    }
  }
  return levels;
}

}  // namespace laketend::lance
