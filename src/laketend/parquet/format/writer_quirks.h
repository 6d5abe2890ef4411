#pragma once

#include <optional>
#include <string_view>

#include "laketend/parquet/format/footer.h"

// What is known about the program that wrote a file.
namespace laketend::parquet {

// Spark reads dates in a file with this key, and without a legacy marker, as proleptic Gregorian.
constexpr std::string_view kSparkVersionKey = "org.apache.spark.version";

// Its pages break the format in ways that readers forgive only when they see its name, so none is reused.
bool needs_full_decode(const Footer& footer);

// Its bounds and null counts for integers and strings can stand in for reading the values.
bool has_reliable_statistics(const Footer& footer);

// Spark reads its old dates and timestamps in the Julian calendar, and would not do so in a file of ours.
bool uses_legacy_calendar(const Footer& footer);

}  // namespace laketend::parquet
