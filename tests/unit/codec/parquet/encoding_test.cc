#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>
#include <snappy.h>

#include "laketend/codec/parquet/format/compression.h"
#include "laketend/codec/parquet/format/rle.h"
#include "laketend/codec/parquet/format/snappy_decoder.h"
#include "laketend/codec/parquet/format/snappy_words.h"
#include "laketend/codec/parquet/format/zstd_neighbours.h"
#include "laketend/codec/parquet/pages/decoded_page.h"
#include "laketend/codec/parquet/pages/dictionary.h"
#include "laketend/codec/parquet/schema/layout.h"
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

TEST(SnappyWords, IsReadByTheLibraryHoweverManyBytesVary) {
  std::mt19937_64 random(3);
  for (int bits = 0; bits <= 64; ++bits) {
    const std::string prefix(random() % 200, 'l');
    const uint64_t base = random();
    std::string words;
    for (size_t count = random() % 2000; count > 0; --count)
      append_little_endian(words, bits == 0 ? base : base ^ (random() >> (64 - bits)));
    std::string compressed(max_snappy_words_size(prefix.size(), words.size()), '\0');
    compressed.resize(compress_snappy_words(prefix, words, compressed));
    std::string restored;
    ASSERT_TRUE(snappy::Uncompress(compressed.data(), compressed.size(), &restored));
    EXPECT_TRUE(restored == prefix + words) << bits;
    EXPECT_TRUE(bits > 16 || compressed.size() <= 64 + (words.size() * 5 / 8)) << bits;
  }
}

// Values that start, or numbers that end, with a random part of the one before. Some are empty or very long.
std::string similar_values(std::mt19937_64& random, size_t width, size_t size) {
  std::string values;
  const uint64_t alphabet = 1 + (random() % 256);
  for (std::string value(width, '\0'); values.size() < size; values += value) {
    if (width == 0 && random() % 4 == 0) value.resize(random() % (random() % 100 == 0 ? 200'000 : 12));
    const size_t changed = random() % (value.size() + 1);
    const size_t first = width == sizeof(uint64_t) ? 0 : value.size() - changed;
    for (size_t i = first; i < first + changed; ++i) value[i] = static_cast<char>(random() % alphabet);
    if (width == 0) append_little_endian(values, static_cast<uint32_t>(value.size()));
  }
  return values;
}

TEST(ZstdNeighbours, IsReadByTheLibraryAtEveryWidthAndAcrossItsBlocks) {
  constexpr size_t kZstdBlock = size_t{128} * 1024;
  std::mt19937_64 random(4);
  for (int round = 0; round < 300; ++round) {
    const size_t width = std::array<size_t, 5>{0, 8, 9, 16, 600}[round % 5];
    const std::string levels(random() % 40, static_cast<char>(round));
    const size_t size = ((random() % 3) * kZstdBlock) + (random() % (size_t{1} << (random() % 14)));
    const std::string page = levels + similar_values(random, width, size - std::min(size, levels.size()));
    std::string compressed(max_compressed_size(Codec::kZstd, page.size()), '\0');
    compressed.resize(compress_zstd_neighbours(page, levels.size(), width, compressed));
    ASSERT_TRUE(may_decompress_to(Codec::kZstd, compressed, page.size())) << round;
    std::string restored(page.size(), '\0');
    decompress(Codec::kZstd, compressed, restored);
    ASSERT_TRUE(restored == page) << round;
  }
}

TEST(ZstdNeighbours, LeavesLittleMoreThanTheBytesThatVary) {
  std::mt19937_64 random(6);
  constexpr size_t kCount = 20'000;
  std::string numbers;
  std::string strings;
  for (size_t i = 0; i < kCount; ++i) {
    append_little_endian(numbers, (uint64_t{0x0123'4567'89} << 24) + (random() % (1 << 24)));
    append_little_endian(strings, uint32_t{7});
    strings += "key-" + numbers.substr(i * sizeof(uint64_t), 3);
  }
  std::string out(max_compressed_size(Codec::kZstd, strings.size()), '\0');
  EXPECT_LT(compress_zstd_neighbours(numbers, 0, sizeof(uint64_t), out), kCount * 31 / 10);
  EXPECT_LT(compress_zstd_neighbours(strings, 0, 0, out), kCount * 31 / 10);
}

// Literals and repeats of every length and distance.
std::string random_text(std::mt19937_64& random, size_t size) {
  std::string text = "x";
  while (text.size() < size) {
    const size_t length = 1 + (random() % (size_t{2} << (random() % 9)));
    const size_t distance = 1 + (random() % std::min(text.size(), size_t{2} << (random() % 16)));
    const bool repeats = random() % 3 != 0;
    for (size_t i = 0; i < length; ++i)
      text += repeats ? text[text.size() - distance] : static_cast<char>(random());
  }
  return text;
}

TEST(SnappyDecoder, AgreesWithTheLibraryOnSoundAndDamagedStreams) {
  std::mt19937_64 random(5);
  for (int round = 0; round < 200; ++round) {
    const std::string text = random_text(random, size_t{1} << (round % 18));
    std::string compressed;
    snappy::Compress(text.data(), text.size(), &compressed);
    for (int damage = 0; damage < 10; ++damage) {
      std::string expected;
      const bool sound = snappy::Uncompress(compressed.data(), compressed.size(), &expected);
      std::string decoded(text.size(), '\0');
      ASSERT_EQ(decompress_snappy(compressed, decoded), sound && expected.size() == text.size()) << round;
      ASSERT_TRUE(!sound || expected.size() != text.size() || decoded == expected) << round;
      ASSERT_EQ(check_snappy(compressed, decoded, 0), sound && expected.size() == text.size()) << round;
      std::ranges::fill(decoded, '\0');
      ASSERT_EQ(decompress_snappy_strings(compressed, decoded), sound && expected.size() == text.size());
      ASSERT_TRUE(!sound || expected.size() != text.size() || decoded == expected) << round;
      compressed[compressed.size() - 1 - (random() % std::max<size_t>(compressed.size() - 3, 1))] ^= random();
    }
  }
}

TEST(SnappyDecoder, ReadsTheElementsThatTheLibraryNeverWrites) {
  std::string decoded(7, '\0');
  // A literal with a length of four bytes, and a copy with an offset of four.
  EXPECT_TRUE(decompress_snappy("\x07\xFC\x01\0\0\0xy\x13\x02\0\0\0"sv, decoded));
  EXPECT_EQ(decoded, "xyxyxyx");
}

TEST(PageFilter, DropsTheEndOfARowThatAnEarlierPageBegan) {
  const Leaf leaf{.width = 1, .max_definition = 1, .max_repetition = 1};
  // The end of row 4; row 5; row 6, an empty list; row 7.
  const std::vector<uint8_t> repetition = {1, 1, 0, 1, 0, 0, 1};
  const std::vector<uint8_t> definition = {1, 1, 1, 1, 0, 1, 1};
  const DecodedPage page{{7, repetition.data(), definition.data()}, 6, {}, {"abcdef", 6}};
  PageFilter filter;
  const auto kept = [&](const std::vector<uint64_t>& dropped) {
    const DecodedPage rest = filter.without(page, 5, dropped, leaf);
    return std::pair(std::string(rest.values.bytes), rest.levels.rows());
  };
  EXPECT_EQ(kept({4, 7}), std::pair(std::string("cd"), size_t{2}));
  EXPECT_EQ(kept({3, 5, 6, 8}), std::pair(std::string("abef"), size_t{1}));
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
