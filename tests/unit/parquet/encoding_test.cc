#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "laketend/parquet/format/compression.h"
#include "laketend/parquet/format/rle.h"
#include "laketend/parquet/pages/dictionary.h"
#include "support/errors.h"

namespace laketend::parquet {
namespace {

using namespace std::string_view_literals;

TEST(Rle, PacksBitsAsTheSpecificationShows) {
  const std::vector<uint32_t> values = {0, 1, 2, 3, 4, 5, 6, 7};
  Bytes encoded;
  encode_rle(values, 3, encoded);
  EXPECT_EQ(encoded.view(), "\x03\x88\xC6\xFA"sv);
}

TEST(Rle, RoundTripsRunsAndNoiseAtEveryWidth) {
  std::mt19937_64 random(7);
  for (int width = 0; width <= 32; ++width) {
    for (int round = 0; round < 20; ++round) {
      std::vector<uint32_t> values;
      for (uint64_t stretches = 1 + (random() % 700); stretches > 0; --stretches) {
        values.insert(values.end(), random() % 20 == 0 ? 1 + (random() % 70) : 1,
                      random() % (uint64_t{1} << width));
      }
      Bytes encoded;
      encode_rle(values, width, encoded);
      std::vector<uint32_t> decoded(values.size());
      EXPECT_EQ(decode_rle(encoded.view(), width, decoded), std::ranges::max(values));
      ASSERT_EQ(decoded, values) << "width " << width;
    }
  }
}

TEST(Rle, RefusesInputThatEndsEarly) {
  std::vector<uint32_t> decoded(8);
  EXPECT_TRUE(
      test::fails_with(ErrorKind::kCorrupt, "cut short", [&] { decode_rle("\x03\x88\xC6"sv, 3, decoded); }));
}

TEST(Snappy, TakesAPrefixOfAnyLengthWithoutRecompressing) {
  std::string values;
  for (int i = 0; i < 5000; ++i) values += std::to_string(i % 37) + "-row";
  Bytes compressed(max_compressed_size(Codec::kSnappy, values.size()));
  compressed.resize(compress(Codec::kSnappy, values, compressed));
  for (const size_t length : {0, 1, 60, 61, 256, 257, 65'536, 65'537, 200'000}) {
    const std::string prefix(length, 'p');
    std::string_view rest = compressed.view();
    std::string stream = prepend_to_snappy(prefix, rest, values.size());
    stream += rest;
    std::string restored(length + values.size(), '\0');
    decompress(Codec::kSnappy, stream, restored);
    EXPECT_TRUE(restored == prefix + values) << length;
  }
}

TEST(Dictionary, GivesEqualValuesOneIndexAndKeepsOthersApart) {
  std::mt19937 random(3);
  std::string plain;
  std::set<std::string> distinct;
  constexpr size_t kCount = 30'000;
  for (size_t i = 0; i < kCount; ++i) {
    const std::string value = i % 100 == 0 ? "" : std::to_string(random() % 9000);
    append_little_endian(plain, static_cast<uint32_t>(value.size()));
    plain += value;
    distinct.insert(value);
  }
  Dictionary dictionary(0);
  std::vector<uint32_t> indices(kCount);
  dictionary.intern({plain, kCount}, indices.data());
  EXPECT_EQ(dictionary.values().count, distinct.size());
  Bytes restored;
  EXPECT_TRUE(ValueTable(dictionary.values(), 0).gather(indices, restored).bytes == plain);
}

TEST(Dictionary, PaysForFewDistinctValuesOnly) {
  constexpr size_t kMillion = 1'000'000;
  EXPECT_TRUE(dictionary_pays(8, 4000, 10, 80, kMillion));
  EXPECT_TRUE(dictionary_pays(8, 4000, 3600, 28'800, kMillion));   // about 20,000 in all
  EXPECT_FALSE(dictionary_pays(8, 4000, 3992, 31'936, kMillion));  // about a million
  EXPECT_FALSE(dictionary_pays(8, 4000, 4000, 32'000, kMillion));
}

}  // namespace
}  // namespace laketend::parquet
