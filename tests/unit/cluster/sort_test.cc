#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include "laketend/base/runtime.h"
#include "laketend/base/units.h"
#include "laketend/cluster/external_sort.h"
#include "laketend/cluster/z_order.h"
#include "laketend/parquet/arrow_status.h"
#include "laketend/parquet/arrow_types.h"

namespace laketend::cluster {
namespace {

using Row = std::pair<std::optional<std::string>, double>;

arrow::ArrayVector to_columns(std::span<const Row> rows) {
  arrow::StringBuilder texts;
  arrow::DoubleBuilder numbers;
  for (const auto& [text, number] : rows) {
    check(text ? texts.Append(*text) : texts.AppendNull());
    check(numbers.Append(number));
  }
  return {unwrap(texts.Finish()), unwrap(numbers.Finish())};
}

std::vector<Row> sorted_externally(const std::vector<Row>& rows, uint64_t memory) {
  constexpr size_t kBatch = 1000;
  Runtime runtime({.threads = 2});
  ExternalSort sort(runtime, memory);
  const auto schema =
      arrow::schema({arrow::field("text", arrow::utf8()), arrow::field("number", arrow::float64())});
  runtime.pool().for_each(rows.size() / kBatch, [&](size_t i) {
    const arrow::ArrayVector columns = to_columns(std::span(rows).subspan(i * kBatch, kBatch));
    sort.add(with_keys(arrow::RecordBatch::Make(schema, kBatch, columns), lexical_keys(columns)));
  });
  std::vector<Row> sorted;
  sort.finish([&](const Batch& batch) {
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      const Value text = parquet::value_at(*batch->column(0), i);
      sorted.emplace_back(is_null(text) ? std::nullopt : std::optional(std::get<std::string>(text)),
                          std::get<double>(parquet::value_at(*batch->column(1), i)));
    }
  });
  return sorted;
}

TEST(ExternalSort, GivesTheSameOrderInMemoryAndOverSeveralMergesFromDisk) {
  std::mt19937 random(11);
  std::vector<Row> rows(60'000);
  for (auto& [text, number] : rows) {
    if (random() % 10 != 0)
      text = "a-long-shared-prefix/" + std::string(random() % 3, '\0') + std::to_string(random() % 50);
    number = static_cast<double>(random() % 200) - 99.5;
  }
  std::vector<Row> expected = rows;
  std::ranges::sort(expected);
  EXPECT_TRUE(sorted_externally(rows, kGiB) == expected);
  EXPECT_TRUE(sorted_externally(rows, 3 * kMiB) == expected);
}

TEST(ZOrder, HalvesEachColumnByRankHoweverSkewed) {
  std::vector<Row> rows;
  for (int text = 0; text < 16; ++text) {
    for (int power = 0; power < 16; ++power) {
      rows.emplace_back("https://example.org/a/long/path/" + std::string(1, static_cast<char>('a' + text)),
                        std::pow(10, power));
    }
  }
  const arrow::ArrayVector columns = to_columns(rows);
  const SortKeys keys = z_order_keys({Ranks({columns[0]}), Ranks({columns[1]})}, columns);
  for (size_t row = 0; row < rows.size(); ++row) {
    const uint64_t quadrant = keys.numbers->data()->GetValues<uint64_t>(1)[row] >> ((2 * Ranks::kBits) - 2);
    EXPECT_EQ(quadrant, (row / 16 / 8 * 2) + (row % 16 / 8)) << row;
  }
}

}  // namespace
}  // namespace laketend::cluster
