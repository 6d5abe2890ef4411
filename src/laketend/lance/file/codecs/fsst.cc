#include "laketend/lance/file/codecs/fsst.h"

#include <algorithm>
#include <functional>

#include "laketend/lance/file/damage.h"

namespace laketend::lance {
namespace {

constexpr uint8_t kEscape = 255;  // the next byte stands for itself
constexpr size_t kTableSize = 8 + (256 * 8) + 256;
constexpr uint64_t kMagic = 0x46535354;
constexpr uint64_t kInUse = 1 << 24;
constexpr size_t kPrefixBits = 11;
constexpr size_t kSampleSize = 24 << 10;
constexpr size_t kLongestSampleLine = 512;
constexpr size_t kRounds = 5;

size_t prefix_slot(uint64_t word) {
  return (static_cast<uint32_t>(word << 8) * 0x9E3779B1U) >> (32 - kPrefixBits);
}

uint64_t load_up_to_8(const char* bytes, const char* end) {
  return end - bytes >= 8 ? load_little_endian<uint64_t>(bytes)
                          : load_unsigned(bytes, static_cast<size_t>(end - bytes));
}

// Writes two bytes, of which the second counts only after an escape.
char* put_code(char* out, uint16_t match, uint64_t word) {
  out[0] = static_cast<char>(match);
  out[1] = static_cast<char>(word);
  return out + 1 + static_cast<size_t>((match & 0xFF) == kEscape);
}

// Picks lines by bytes, so that long strings weigh as much as they occupy.
std::vector<std::string_view> take_sample(std::string_view text, std::span<const uint64_t> offsets) {
  std::vector<std::string_view> sample;
  const uint64_t total = offsets.back() - offsets.front();
  uint64_t place = 0;
  for (size_t size = 0; size < std::min(total, kSampleSize); size += sample.back().size()) {
    place += 0x9E3779B97F4A7C15;
    const uint64_t byte =
        offsets.front() + static_cast<uint64_t>((static_cast<__uint128_t>(place) * total) >> 64);
    const auto after = std::ranges::upper_bound(offsets, byte);
    const uint64_t begin = byte - ((byte - after[-1]) % kLongestSampleLine);
    sample.push_back(text.substr(begin, std::min(*after - begin, kLongestSampleLine)));
  }
  return sample;
}

}  // namespace

FsstDecoder::FsstDecoder(std::string_view stored_table) {
  require_intact(stored_table.size() == kTableSize, "an FSST symbol table");
  const uint64_t header = take_unsigned(stored_table, 8);
  require_intact(header >> 32 == kMagic, "an FSST symbol table");
  in_use_ = (header & kInUse) != 0;
  const size_t count = header & 0xFF;
  for (size_t code = 0; code < count; ++code) symbols_[code] = take_unsigned(stored_table, 8);
  for (size_t code = 0; code < count; ++code) {
    lengths_[code] = static_cast<uint8_t>(take_unsigned(stored_table, 1));
    require_intact(lengths_[code] <= 8, "an FSST symbol table");
  }
}

void FsstDecoder::decode(std::string_view codes, Bytes& out) const {
  if (!in_use_) return out.append(codes);
  // Room is made in stretches, since a code may take 8 bytes but seldom does.
  constexpr size_t kStretch = 4096;
  for (size_t i = 0; i < codes.size();) {
    const size_t end = std::min(codes.size(), i + kStretch);
    char* text = out.extend(8 * (end - i));
    while (i < end) {
      const auto code = static_cast<uint8_t>(codes[i++]);
      const size_t length = lengths_[code];
      std::memcpy(text, &symbols_[code], 8);
      text += length;
      if (length == 0) [[unlikely]] {
        require_intact(code == kEscape && i < codes.size(), "an FSST string");
        *text++ = codes[i++];
      }
    }
    out.resize(static_cast<size_t>(text - out.data()));
  }
}

FsstEncoder::FsstEncoder(std::string_view text, std::span<const uint64_t> offsets) {
  const std::vector<std::string_view> sample = take_sample(text, offsets);
  install({});
  // Early rounds only find the short symbols from which longer ones are joined, so they see less of the
  // sample.
  for (size_t round = 1; round <= kRounds; ++round) {
    learn(std::span(sample).first(((sample.size() * round) + kRounds - 1) / kRounds), round < kRounds,
          static_cast<uint32_t>(round));
  }
  Bytes codes;
  RawVector<uint64_t> ends;
  size_t size = 0;
  for (const std::string_view line : sample) {
    encode(line, std::array<uint64_t, 2>{0, line.size()}, codes, ends);
    size += line.size();
  }
  if (size > 0) ratio_ = static_cast<double>(codes.size()) / static_cast<double>(size);
}

inline FsstEncoder::Match FsstEncoder::longest_match(uint64_t word, size_t available) const {
  const LongSymbol& candidate = by_prefix_[prefix_slot(word)];
  const Match short_match = available >= 2 ? by_pair_[word & 0xFFFF] : by_byte_[word & 0xFF];
  const uint64_t misfit = (word << candidate.unused_bits ^ candidate.bytes) |
                          static_cast<uint64_t>(size_t{candidate.match} >> 8 > available);
  // Arithmetic, because a branch here could not be predicted.
  const auto fits = static_cast<Match>(-static_cast<int>(misfit == 0));
  return short_match ^ ((short_match ^ candidate.match) & fits);
}

// Encodes the sample, and keeps the symbols, or pairs of neighbours joined, that would cover most of it.
void FsstEncoder::learn(std::span<const std::string_view> sample, bool may_join, uint32_t least_count) {
  // An id is a code, or 256 plus a byte.
  constexpr uint32_t kIds = 512;
  std::vector<uint32_t> counts(kIds);
  std::vector<uint16_t> pair_counts(may_join ? kIds * kIds : 0);
  std::vector<uint32_t> pairs;
  const auto count_pair = [&](uint32_t first, uint32_t second) {
    if (may_join && first < kIds && ++pair_counts[(first * kIds) + second] == least_count)
      pairs.push_back((first * kIds) + second);
  };
  for (const std::string_view line : sample) {
    uint32_t previous = kIds;
    for (const char *at = std::to_address(line.begin()), *end = at + line.size(); at < end;) {
      const Match match = longest_match(load_up_to_8(at, end), static_cast<size_t>(end - at));
      const uint32_t byte_id = 256 + static_cast<uint8_t>(*at);
      const uint32_t id = match >> 8 == 1 ? byte_id : match & 0xFF;
      ++counts[id];
      count_pair(previous, id);
      if (id != byte_id) {
        ++counts[byte_id];
        count_pair(previous, byte_id);
      }
      previous = id;
      at += match >> 8;
    }
  }
  const auto symbol_of = [&](uint32_t id) { return id < 256 ? symbols_[id] : Symbol{id - 256, 1}; };
  std::vector<std::pair<Symbol, uint64_t>> gains;
  for (uint32_t id = 0; id < kIds; ++id) {
    // A byte without a code costs two, so single bytes are favoured.
    const uint64_t weight = id < 256 ? counts[id] : 8 * counts[id];
    if (weight >= least_count) gains.emplace_back(symbol_of(id), weight * symbol_of(id).length);
  }
  for (const uint32_t pair : pairs) {
    const Symbol first = symbol_of(pair / kIds);
    const Symbol second = symbol_of(pair % kIds);
    if (first.length == 8) continue;
    const Symbol joined{first.bytes | second.bytes << (8 * first.length),
                        std::min(8U, first.length + second.length)};
    gains.emplace_back(joined, uint64_t{pair_counts[pair]} * joined.length);
  }
  std::ranges::sort(gains);
  std::vector<std::pair<uint64_t, Symbol>> ranked;
  for (const auto& [symbol, gain] : gains) {
    if (ranked.empty() || ranked.back().second != symbol) ranked.emplace_back(0, symbol);
    ranked.back().first += gain;
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<Symbol> best_first;
  for (const auto& [gain, symbol] : ranked) best_first.push_back(symbol);
  install(best_first);
}

void FsstEncoder::install(const std::vector<Symbol>& best_first) {
  symbols_.clear();
  by_byte_.fill(1 << 8 | kEscape);
  by_prefix_.assign(size_t{1} << kPrefixBits, {});
  const auto match_of = [&](size_t code) { return static_cast<Match>(symbols_[code].length << 8 | code); };
  for (const Symbol& symbol : best_first) {
    if (symbols_.size() == kEscape) break;
    LongSymbol& slot = by_prefix_[prefix_slot(symbol.bytes)];
    if (symbol.length >= 3 && slot.match != LongSymbol().match) continue;
    symbols_.push_back(symbol);
    const uint32_t unused_bits = 64 - (8 * symbol.length);
    if (symbol.length >= 3) slot = {symbol.bytes << unused_bits, unused_bits, match_of(symbols_.size() - 1)};
    if (symbol.length == 1) by_byte_[symbol.bytes] = match_of(symbols_.size() - 1);
  }
  by_pair_.resize(1 << 16);
  for (size_t second = 0; second < 256; ++second) std::ranges::copy(by_byte_, &by_pair_[second << 8]);
  for (size_t code = 0; code < symbols_.size(); ++code) {
    if (symbols_[code].length == 2) by_pair_[symbols_[code].bytes] = match_of(code);
  }
}

std::string FsstEncoder::stored_table() const {
  std::string table;
  append_little_endian<uint64_t>(table, kMagic << 32 | kInUse | symbols_.size());
  for (const Symbol& symbol : symbols_) append_little_endian(table, symbol.bytes);
  for (const Symbol& symbol : symbols_) table += static_cast<char>(symbol.length);
  table.resize(kTableSize);
  return table;
}

void FsstEncoder::encode_in_turn(std::string_view text, uint64_t at, std::span<const uint64_t> text_ends,
                                 Bytes& codes, RawVector<uint64_t>& ends) const {
  if (text_ends.empty()) return;
  const char* const start = std::to_address(text.begin());
  char* out = codes.extend(2 * (text_ends.back() - at));
  const char* const base = codes.data();
  uint64_t* added = ends.extend(text_ends.size());
  for (const uint64_t end : text_ends) {
    while (at < end) {
      const uint64_t word = load_up_to_8(start + at, start + text.size());
      const Match match = longest_match(word, end - at);
      out = put_code(out, match, word);
      at += match >> 8;
    }
    *added++ = static_cast<uint64_t>(out - base);
  }
  codes.resize(static_cast<size_t>(out - base));
}

// Each match waits for the one before it, so several runs of strings advance side by side, without a branch
// where a string ends. They stop when the first is through, and the rest of each is done in turn.
void FsstEncoder::encode(std::string_view text, std::span<const uint64_t> offsets, Bytes& codes,
                         RawVector<uint64_t>& ends) const {
  constexpr size_t kLanes = 4;
  constexpr size_t kLaneStrings = 256;
  constexpr size_t kBlock = kLanes * kLaneStrings;
  const char* const start = std::to_address(text.begin());
  std::array<Bytes, kLanes> lane_codes;
  std::array<const char*, kBlock + 1> code_ends;
  for (; offsets.size() > kBlock && offsets[kBlock] + 8 <= text.size(); offsets = offsets.subspan(kBlock)) {
    const uint64_t* const first = offsets.data();
    std::array<Lane, kLanes> lanes;
    for (size_t n = 0; n < kLanes; ++n) {
      const uint64_t* const own = first + (n * kLaneStrings);
      lane_codes[n].resize((2 * (own[kLaneStrings] - own[0])) + 2);
      lanes[n] = {own[0], own + 1, lane_codes[n].data()};
    }
    const auto strings_left = [&](size_t n) {
      return static_cast<size_t>(first + ((n + 1) * kLaneStrings) + 1 - lanes[n].end);
    };
    // A step ends at most one string.
    while (size_t steps = std::min({strings_left(0), strings_left(1), strings_left(2), strings_left(3)})) {
      for (; steps > 0; --steps) {
#pragma GCC unroll 4
        for (Lane& lane : lanes) {
          const uint64_t end = *lane.end;
          if (lane.at < end) [[likely]] {
            const auto word = load_little_endian<uint64_t>(start + lane.at);
            const Match match = longest_match(word, end - lane.at);
            lane.out = put_code(lane.out, match, word);
            lane.at += match >> 8;
          }
          code_ends[static_cast<size_t>(lane.end - first)] = lane.out;
          lane.end += static_cast<size_t>(lane.at == end);
        }
      }
    }
    for (size_t n = 0; n < kLanes; ++n) {
      const char* const base = lane_codes[n].data();
      const size_t done = kLaneStrings - strings_left(n);
      uint64_t* const added = ends.extend(done);
      for (size_t i = 0; i < done; ++i)
        added[i] = codes.size() + static_cast<uint64_t>(code_ends[(n * kLaneStrings) + 1 + i] - base);
      codes.append(base, static_cast<size_t>(lanes[n].out - base));
      encode_in_turn(text, lanes[n].at, {lanes[n].end, strings_left(n)}, codes, ends);
    }
  }
  encode_in_turn(text, offsets[0], offsets.subspan(1), codes, ends);
}

}  // namespace laketend::lance
