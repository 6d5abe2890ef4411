#pragma once

#include <string_view>
#include <vector>

namespace laketend::fuzz {

// May throw to reject its input. A std::logic_error, such as out_of_range, is a missing check and so a fault.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

// Each program defines its own. LAKETEND_FUZZ_TARGET names the one to run.
std::vector<Target> targets();

// Ends the run as a finding unless `holds`.
void require(bool holds, std::string_view claim);

// Removes a byte from the front of `input`; 0 if it is empty.
unsigned take_byte(std::string_view& input);

}  // namespace laketend::fuzz
