#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "laketend/base/raw_vector.h"

// FSST (Boncz, Neumann and Leis, 2020) replaces up to 255 frequent strings of up to 8 bytes with one byte
// each.
namespace laketend::lance {

class FsstDecoder {
 public:
  explicit FsstDecoder(std::string_view stored_table);

  void decode(std::string_view codes, Bytes& out) const;

 private:
  std::array<uint64_t, 256> symbols_{};
  std::array<uint8_t, 256> lengths_{};
  bool in_use_ = false;  // else the codes are the text itself
};

class FsstEncoder {
 public:
  // Learns its symbols from a sample of the strings between the offsets.
  FsstEncoder(std::string_view text, std::span<const uint64_t> offsets);

  std::string stored_table() const;
  // Of the sample's codes to its text.
  double ratio() const { return ratio_; }
  // Appends the codes of each string, and where they end.
  void encode(std::string_view text, std::span<const uint64_t> offsets, Bytes& codes,
              RawVector<uint64_t>& ends) const;

 private:
  struct Symbol {
    uint64_t bytes = 0;
    uint32_t length = 0;
    auto operator<=>(const Symbol&) const = default;
  };
  // A code in the low byte, and how much text it covers in the high one.
  using Match = uint16_t;
  struct LongSymbol {
    uint64_t bytes = 1;  // with the mask, matches nothing
    uint32_t unused_bits = 63;
    Match match = 0xFFFF;
  };

  // Some neighbouring strings, as they are being encoded.
  struct Lane {
    uint64_t at = 0;                // in the text
    const uint64_t* end = nullptr;  // the offset where the string at hand ends
    char* out = nullptr;
  };

  void encode_in_turn(std::string_view text, uint64_t at, std::span<const uint64_t> text_ends, Bytes& codes,
                      RawVector<uint64_t>& ends) const;
  Match longest_match(uint64_t word, size_t available) const;
  void learn(std::span<const std::string_view> sample, bool may_join, uint32_t least_count);
  void install(const std::vector<Symbol>& best_first);

  std::vector<Symbol> symbols_;
  std::array<Match, 256> by_byte_{};
  std::vector<Match> by_pair_;
  std::vector<LongSymbol> by_prefix_;  // hashed by their first three bytes
  double ratio_ = 1;
};

}  // namespace laketend::lance
