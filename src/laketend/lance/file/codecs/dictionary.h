#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "laketend/lance/file/strand.h"

namespace laketend::lance {

struct Dictionary {
  std::vector<std::string_view> entries;  // they point into the strand
  RawVector<uint32_t> indices;            // of each value; a null repeats the one before it
  size_t entry_bytes = 0;
};

// Nothing if the strand has more than `limit` distinct values.
std::optional<Dictionary> build_dictionary(const Strand& strand, size_t limit);

// Whether a sample of the values repeats itself enough for a dictionary to be worth trying.
bool values_repeat(const Strand& strand);

// Appends the entries that the indices name, as Strand::end_value does.
void append_entries(const Strand& dictionary, const char* indices, size_t index_width, const uint8_t* valid,
                    size_t count, Strand& out);

// The indices as numbers of `width` bytes.
Bytes resize_indices(const RawVector<uint32_t>& indices, size_t width);

}  // namespace laketend::lance
