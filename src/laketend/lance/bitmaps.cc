#include "laketend/lance/bitmaps.h"

#include <memory>
#include <vector>

#include <roaring/roaring.h>
#include <roaring/roaring64.h>

#include "laketend/base/error.h"

namespace laketend::lance {
namespace {

// A manifest, which has at most 2 GB, could not list many more.
constexpr uint64_t kMostFragments = 1 << 24;

using Bitmap = std::unique_ptr<roaring_bitmap_t, decltype(&roaring_bitmap_free)>;
using WideBitmap = std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)>;

}  // namespace

FragmentIds parse_fragment_ids(std::string_view bytes) {
  const Bitmap bitmap(roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
                      &roaring_bitmap_free);
  const char* reason = nullptr;
  if (!bitmap || !roaring_bitmap_internal_validate(bitmap.get(), &reason) ||
      roaring_bitmap_get_cardinality(bitmap.get()) > kMostFragments) {
    fail(ErrorKind::kCorrupt, "the bitmap of an index's fragments is damaged");
  }
  std::vector<uint32_t> ids(roaring_bitmap_get_cardinality(bitmap.get()));
  roaring_bitmap_to_uint32_array(bitmap.get(), ids.data());
  return {ids.begin(), ids.end()};
}

std::string encode_fragment_ids(const FragmentIds& ids) {
  const Bitmap bitmap(roaring_bitmap_create(), &roaring_bitmap_free);
  for (const uint64_t id : ids) roaring_bitmap_add(bitmap.get(), static_cast<uint32_t>(id));
  std::string bytes(roaring_bitmap_portable_size_in_bytes(bitmap.get()), '\0');
  roaring_bitmap_portable_serialize(bitmap.get(), bytes.data());
  return bytes;
}

std::string encode_addresses(std::span<const Run> runs) {
  const WideBitmap bitmap(roaring64_bitmap_create(), &roaring64_bitmap_free);
  for (const Run run : runs) roaring64_bitmap_add_range(bitmap.get(), run.value, run.value + run.count);
  roaring64_bitmap_run_optimize(bitmap.get());
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(bitmap.get()), '\0');
  roaring64_bitmap_portable_serialize(bitmap.get(), bytes.data());
  return bytes;
}

}  // namespace laketend::lance
