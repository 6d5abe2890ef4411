#pragma once

namespace laketend {

// One callable out of several, for std::visit.
template <typename... Callables>
struct Overloaded : Callables... {
  using Callables::operator()...;
};

}  // namespace laketend
