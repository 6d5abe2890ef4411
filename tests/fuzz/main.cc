#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include <fmt/base.h>

#include "fuzz/targets.h"

namespace laketend::fuzz {
namespace {

Target chosen_target() {
  const char* const name = std::getenv("LAKETEND_FUZZ_TARGET");
  const std::vector<Target> all = targets();
  const auto found = std::ranges::find(all, name != nullptr ? name : "", &Target::name);
  require(found != all.end(), "LAKETEND_FUZZ_TARGET names a target of this program");
  return *found;
}

}  // namespace

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::println(stderr, "not true: {}", claim);
  std::abort();
}

unsigned take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte;
}

}  // namespace laketend::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const laketend::fuzz::Target target = laketend::fuzz::chosen_target();
  try {
    target.run({reinterpret_cast<const char*>(data), size});
  } catch (const std::logic_error& error) {
    laketend::fuzz::require(false, error.what());
  } catch (const std::exception&) {
    return 0;
  }
  return 0;
}
