#include "laketend/base/value.h"

#include <cmath>
#include <limits>
#include <random>

#include "laketend/base/calendar.h"
#include "support/errors.h"

namespace laketend {
namespace {

std::optional<int64_t> micros_of(std::string_view text) {
  return parse_date_time(text).transform([](const ParsedDateTime& parsed) { return parsed.micros; });
}

// What `text` is printed as after it was parsed.
std::string reprinted(const Field& field, std::string_view text) {
  const auto value = parse_value(field, text);
  return value ? format_value(field, *value) : "rejected";
}

TEST(Calendar, KnownDates) {
  for (const auto& [text, days] : {std::pair{"1970-01-01", 0},
                                   {"2000-02-29", 11016},
                                   {"1582-10-10", -141432},
                                   {"0001-01-01", -719162},
                                   {"-0001-12-31", -719529},
                                   {"9999-12-31", 2932896},
                                   {"+10000-01-01", 2932897},
                                   {"+5881580-07-11", INT32_MAX},
                                   {"-5877641-06-23", INT32_MIN}}) {
    EXPECT_EQ(parse_date(text), days) << text;
    EXPECT_EQ(format_date(days), text);
  }
  for (const char* bad : {"", "1900-02-29", "2026-13-01", "2026-00-10", "26-01-01", "2026-01", "2026-01-01x",
                          "+5881580-07-12"}) {
    EXPECT_EQ(parse_date(bad), std::nullopt) << bad;
  }
}

TEST(Calendar, OffsetsAreSubtracted) {
  for (const char* text :
       {"1970-01-01T00:00:01.5Z", "1970-01-01 02:00:01.500+02:00", "1970-01-01T05:30:01.5+0530",
        "1969-12-31T16:00:01.5000009-08", "1970-01-01t00:00:01.5"}) {
    EXPECT_EQ(micros_of(text), 1'500'000) << text;
  }
  EXPECT_FALSE(parse_date_time("2026-01-01 10:00").value_or(ParsedDateTime{0, true}).has_offset);
  for (const char* bad : {"2026-01-01T", "2026-01-01T24:00", "2026-01-01T10:60", "2026-01-01T10:00:00.",
                          "2026-01-01T10:00+", "2026-01-01T10:00 CET", "+294248-01-01"}) {
    EXPECT_EQ(micros_of(bad), std::nullopt) << bad;
  }
}

TEST(Calendar, FractionsAreCutTowardsThePast) {
  EXPECT_EQ(format_date_time(-1, 3), "1969-12-31T23:59:59.999");
  EXPECT_EQ(format_date_time(-1, 0), "1969-12-31T23:59:59");
  EXPECT_EQ(format_utc_millis(1'000'000'000'123), "2001-09-09T01:46:40.123Z");
}

TEST(Value, EveryDateAndInstantReadsBack) {
  std::mt19937_64 random(2);
  std::vector<int64_t> numbers{INT64_MIN, INT64_MAX, -1, 0};
  for (int i = 0; i < 2000; ++i) numbers.push_back(static_cast<int64_t>(random()) >> (i % 40));
  for (const int64_t number : numbers) {
    const auto days = static_cast<int32_t>(number >> 32);
    EXPECT_EQ(parse_date(format_date(days)), days);
    for (const Type type : {Type::kTimestamp, Type::kTimestampNtz, Type::kTimestampNanos}) {
      const std::string text = format_value({.type = type}, number);
      EXPECT_TRUE(parse_value({.type = type}, text) == Value(number)) << text;
    }
  }
}

TEST(Value, NumbersMustFitTheirType) {
  EXPECT_EQ(reprinted({.type = Type::kInt8}, "-128"), "-128");
  EXPECT_EQ(reprinted({.type = Type::kInt8}, "128"), "rejected");
  EXPECT_EQ(reprinted({.type = Type::kInt32}, "2147483648"), "rejected");
  EXPECT_EQ(reprinted({.type = Type::kFloat}, "0.1"), "0.1");
  EXPECT_EQ(reprinted({.type = Type::kFloat}, "1e39"), "rejected");
  EXPECT_EQ(reprinted({.type = Type::kDouble}, "-Infinity"), "-Infinity");
  EXPECT_EQ(reprinted({.type = Type::kDouble}, "NaN"), "NaN");
}

TEST(Value, DecimalsAreExact) {
  const Field money{.type = Type::kDecimal, .precision = 5, .scale = 2};
  EXPECT_EQ(reprinted(money, "-.05"), "-0.05");
  EXPECT_EQ(reprinted(money, "0999.9900"), "999.99");
  EXPECT_EQ(reprinted(money, "1.5E2"), "150.00");
  EXPECT_EQ(reprinted(money, "0E-18"), "0.00");
  for (const char* bad : {"1000", "0.001", "", ".", "1.2.3", "1e", "--1", "1e1001"}) {
    EXPECT_EQ(reprinted(money, bad), "rejected") << bad;
  }
  const std::string nines(38, '9');
  EXPECT_EQ(reprinted({.type = Type::kDecimal, .precision = 38}, "-" + nines), "-" + nines);
}

TEST(Value, DecimalBytesAreTwosComplement) {
  EXPECT_EQ(decimal_to_bytes(128), std::string("\0\x80", 2));
  EXPECT_EQ(decimal_to_bytes(-128), "\x80");
  EXPECT_EQ(decimal_to_bytes(-2, 3), "\xFF\xFF\xFE");
  for (const Int128 number : {Int128{0}, Int128{-129}, Int128{1} << 126, -(Int128{1} << 126)}) {
    EXPECT_TRUE(decimal_from_bytes(decimal_to_bytes(number)) == number);
  }
  EXPECT_TRUE(
      test::fails_with(ErrorKind::kCorrupt, "17 bytes", [] { decimal_from_bytes(std::string(17, 'x')); }));
}

TEST(Value, TimesStayWithinTheDay) {
  EXPECT_EQ(reprinted({.type = Type::kTime}, "23:59:59.999999"), "23:59:59.999999");
  EXPECT_EQ(reprinted({.type = Type::kTime}, "00:30+02:00"), "rejected");
}

TEST(Value, UuidsNeedTheirDashes) {
  const Field uuid{.type = Type::kUuid};
  EXPECT_EQ(reprinted(uuid, "F79C3E09-677C-4BBD-A479-3F349CB785E7"), "f79c3e09-677c-4bbd-a479-3f349cb785e7");
  EXPECT_EQ(reprinted(uuid, "f79c3e09677c4bbda4793f349cb785e7"), "rejected");
}

TEST(Value, NullIsFirstNanIsLastAndBytesAreUnsigned) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const std::vector<Value>& rising :
       {std::vector<Value>{{}, -kInfinity, 0.0, kInfinity, std::nan("")},
        std::vector<Value>{{}, std::string(), std::string("z"), std::string("é")}}) {
    for (size_t i = 0; i < rising.size(); ++i) {
      for (size_t j = 0; j < rising.size(); ++j)
        EXPECT_TRUE(compare_values(rising[i], rising[j]) == (i <=> j));
    }
  }
}

}  // namespace
}  // namespace laketend
