#include "laketend/lance/indexes.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "laketend/base/text.h"
#include "laketend/lance/settings.h"

namespace laketend::lance {
namespace {

constexpr std::string_view kWriteAheadIndexName = "__lance_mem_wal";

struct IndexKind {
  std::string_view type;  // its details' message, less "IndexDetails"
  std::string_view name;
  int32_t newest;          // of the versions whose contents we know
  int32_t addresses_from;  // from this version on it holds addresses even where row ids are stable
  bool is_reusable;        // Lance's readers are shown to translate its addresses
};

constexpr int32_t kNever = INT32_MAX;
constexpr auto kKinds = std::to_array<IndexKind>({
    {"", "old", 0, kNever, true},  // early B-tree and vector indexes do not say what they are
    {"vector", "vector", 2, kNever, true},
    {"inverted", "full-text", 3, kNever, true},
    {"btree", "B-tree", 1, 1, true},
    {"bitmap", "bitmap", 1, 1, true},
    {"labellist", "label list", 2, 2, true},
    {"ngram", "n-gram", 1, 1, true},
    {"json", "JSON", 1, 1, false},
    {"rtree", "R-tree", 1, 1, false},
    {"zonemap", "zone map", kNever, 0, false},
    {"bloomfilter", "Bloom filter", kNever, 0, false},
    {"fm", "FM", kNever, 0, false},
});

IndexSegment classify(const IndexEntry& index, const Manifest& manifest) {
  constexpr std::string_view kSuffix = "indexdetails";
  std::string type = to_lower(index.details_type.substr(index.details_type.rfind('.') + 1));
  if (type.ends_with(kSuffix)) type.resize(type.size() - kSuffix.size());
  const auto* const kind = std::ranges::find(kKinds, type, &IndexKind::type);
  const int32_t version = index.version.value_or(0);
  const bool is_ours = index.details_type.empty() || index.details_type.contains("/lance.");
  if (kind == kKinds.end() || version > kind->newest || !is_ours) {
    return {.kind = fmt::format("{} version {}", index.details_type, version),
            .fate = may_lose_index_coverage(manifest.config) ? IndexFate::kLoses : IndexFate::kBlocks};
  }
  IndexSegment segment{.kind = std::string(kind->name), .fate = IndexFate::kLoses};
  if (manifest.has_stable_row_ids() && version < kind->addresses_from) segment.fate = IndexFate::kFollows;
  if (!manifest.has_stable_row_ids() && kind->is_reusable) segment.fate = IndexFate::kReused;
  return segment;
}

}  // namespace

Indexes::Indexes(Store& store, const std::string& root, const Manifest& manifest)
    : manifest_(&manifest), reuse_(store, root, manifest) {
  for (size_t position = 0; position < manifest.indexes.size(); ++position) {
    const IndexEntry& index = manifest.indexes[position];
    if (index.name == kReuseIndexName || index.name == kWriteAheadIndexName) continue;
    IndexSegment& segment = segments_.emplace_back(classify(index, manifest));
    segment.position = position;
    if (index.fragment_bitmap.empty()) {
      segment.fate = IndexFate::kBlocks;
      segment.kind += ", and does not say which rows it covers";
      for (const Fragment& fragment : manifest.fragments) segment.covered.insert(fragment.id);
    } else {
      segment.covered = parse_fragment_ids(index.fragment_bitmap);
      reuse_.apply(segment.covered);
    }
  }
}

std::vector<bool> Indexes::coverage_of(uint64_t fragment_id) const {
  std::vector<bool> coverage;
  for (const IndexSegment& segment : segments_) {
    if (segment.fate != IndexFate::kLoses) coverage.push_back(segment.covered.contains(fragment_id));
  }
  return coverage;
}

std::string Indexes::why_pinned(uint64_t fragment_id) const {
  for (const IndexSegment& segment : segments_) {
    if (segment.fate != IndexFate::kBlocks || !segment.covered.contains(fragment_id)) continue;
    return fmt::format(
        "the index {} is of an unknown kind ({}); drop it, or set {} to true to let it lose these rows",
        manifest_->indexes[segment.position].name, segment.kind, kLoseCoverageKey);
  }
  return {};
}

std::vector<std::string> Indexes::warnings_for(const FragmentIds& moved) const {
  std::vector<std::string> warnings;
  for (const IndexSegment& segment : segments_) {
    const auto is_covered = [&](uint64_t id) { return segment.covered.contains(id); };
    if (segment.fate != IndexFate::kLoses || std::ranges::none_of(moved, is_covered)) continue;
    warnings.push_back(
        fmt::format("the {} index {} holds row addresses, so it stops covering the rewritten rows: queries "
                    "stay right, and scan "
                    "those rows until Lance's optimize_indices has run",
                    segment.kind, manifest_->indexes[segment.position].name));
  }
  return warnings;
}

void Indexes::follow(Manifest& next, std::span<const Move> moves, Timestamp now,
                     std::vector<std::string>& written) const {
  // A fragment without live rows just goes, as after a delete: Lance masks what an index still has of it.
  std::vector<const Move*> real_moves;
  for (const Move& move : moves) {
    if (!move.to.empty()) real_moves.push_back(&move);
  }
  bool needs_reuse = false;
  for (const IndexSegment& segment : segments_) {
    FragmentIds covered = segment.covered;
    bool is_touched = false;
    for (const Move* move : real_moves) {
      size_t removed = 0;
      for (const Fragment& fragment : move->from) removed += covered.erase(fragment.id);
      is_touched |= removed > 0;
      if (removed == 0 || segment.fate != IndexFate::kFollows) continue;
      for (const Fragment& fragment : move->to) covered.insert(fragment.id);
    }
    if (is_touched && segment.fate == IndexFate::kReused) {
      needs_reuse = true;
    } else if (is_touched) {
      next.indexes[segment.position].fragment_bitmap = encode_fragment_ids(covered);
    }
  }
  if (needs_reuse) reuse_.extend(next, real_moves, now, written);
}

}  // namespace laketend::lance
