#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <fmt/base.h>

namespace laketend {

enum class ErrorKind : uint8_t {
  kFailed,          // I/O and everything without a kind of its own
  kNotFound,        // a file, table or version is absent
  kCorrupt,         // stored bytes break their format
  kInterrupted,     // the user cancelled
  kUsage,           // the request is malformed
  kRefused,         // unsafe or unsupported
  kConflict,        // lost to concurrent writers
  kOutcomeUnknown,  // a write may or may not have landed
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

int exit_status(ErrorKind kind);

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Args&...> format, const Args&... args) {
  throw_error(kind, format.get(), fmt::make_format_args(args...));
}

// Rethrows the exception being handled as an Error that starts with `context`. An Error keeps its kind;
// what a library threw becomes `foreign_kind`.
[[noreturn]] void rethrow_with_context(const std::string& context,
                                       ErrorKind foreign_kind = ErrorKind::kFailed);

}  // namespace laketend
