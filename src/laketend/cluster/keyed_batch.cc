#include "laketend/cluster/keyed_batch.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include "laketend/base/raw_vector.h"
#include "laketend/base/threads.h"
#include "laketend/parquet/arrow_status.h"

namespace laketend::cluster {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// The name of the last column says whether ties precede it.
constexpr const char* kNumbersAlone = "key";
constexpr const char* kNumbersAfterTies = "key after ties";

int key_columns(const arrow::RecordBatch& keyed) {
  return keyed.column_name(keyed.num_columns() - 1) == kNumbersAfterTies ? 2 : 1;
}

struct Entry {
  uint64_t number;
  uint32_t row;
};

void radix_sort(RawVector<Entry>& entries) {
  constexpr int kDigitBits = 12;
  constexpr uint64_t kDigitMask = (1U << kDigitBits) - 1;
  uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= entry.number ^ entries[0].number;
  RawVector<Entry> sorted(entries.size());
  for (int shift = 0; shift < 64; shift += kDigitBits) {
    if (((varying >> shift) & kDigitMask) == 0) continue;
    std::array<uint32_t, kDigitMask + 1> starts{};
    for (const Entry& entry : entries) ++starts[(entry.number >> shift) & kDigitMask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Entry& entry : entries) sorted[starts[(entry.number >> shift) & kDigitMask]++] = entry;
    std::swap(entries, sorted);
  }
}

ArrayPtr sorted_order(const arrow::Array& numbers, const arrow::BinaryArray* ties) {
  const auto* const values = numbers.data()->GetValues<uint64_t>(1);
  RawVector<Entry> entries(numbers.length());
  for (uint32_t row = 0; row < entries.size(); ++row) entries[row] = {values[row], row};
  radix_sort(entries);
  for (Entry* begin = entries.begin(); ties != nullptr && begin != entries.end();) {
    Entry* const end =
        std::find_if(begin, entries.end(), [&](const Entry& e) { return e.number != begin->number; });
    std::ranges::stable_sort(begin, end, {}, [&](const Entry& entry) { return ties->GetView(entry.row); });
    begin = end;
  }
  std::vector<uint32_t> order(entries.size());
  std::ranges::transform(entries, order.begin(), &Entry::row);
  return std::make_shared<arrow::UInt32Array>(numbers.length(), arrow::Buffer::FromVector(std::move(order)));
}

ArrayPtr joined(arrow::ArrayVector& parts) {
  if (parts.size() > 1) parts = {unwrap(arrow::Concatenate(parts))};
  return parts.front();
}

}  // namespace

Batch with_keys(const Batch& rows, const SortKeys& keys) {
  const Batch tied = keys.ties ? unwrap(rows->AddColumn(rows->num_columns(), "ties", keys.ties)) : rows;
  return unwrap(
      tied->AddColumn(tied->num_columns(), keys.ties ? kNumbersAfterTies : kNumbersAlone, keys.numbers));
}

Batch without_keys(const Batch& keyed) {
  std::vector<int> columns(keyed->num_columns() - key_columns(*keyed));
  std::ranges::iota(columns, 0);
  return unwrap(keyed->SelectColumns(columns));
}

RowKey key_at(const arrow::RecordBatch& keyed, int64_t row) {
  const int last = keyed.num_columns() - 1;
  RowKey key{.number = keyed.column_data(last)->GetValues<uint64_t>(1)[row]};
  if (key_columns(keyed) == 2)
    key.tie = static_cast<const arrow::BinaryArray&>(*keyed.column(last - 1)).GetView(row);
  return key;
}

Batch sort_batches(ThreadPool& pool, std::vector<Batch> keyed) {
  const auto schema = keyed.front()->schema();
  const bool has_ties = key_columns(*keyed.front()) == 2;
  std::vector<arrow::ArrayVector> parts(schema->num_fields());
  for (const Batch& batch : keyed) {
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(batch->column(static_cast<int>(i)));
  }
  keyed.clear();
  const ArrayPtr ties = has_ties ? joined(parts[parts.size() - 2]) : nullptr;
  const ArrayPtr order =
      sorted_order(*joined(parts.back()), static_cast<const arrow::BinaryArray*>(ties.get()));
  arrow::ArrayVector columns(parts.size());
  pool.for_each(parts.size(), [&](size_t i) {
    columns[i] =
        unwrap(arrow::compute::Take(*joined(parts[i]), *order, arrow::compute::TakeOptions::NoBoundsCheck()));
    parts[i].clear();
  });
  return arrow::RecordBatch::Make(schema, order->length(), std::move(columns));
}

}  // namespace laketend::cluster
