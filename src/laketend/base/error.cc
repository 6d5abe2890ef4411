#include "laketend/base/error.h"

#include <fmt/format.h>

namespace laketend {

int exit_status(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kUsage:
      return 2;
    case ErrorKind::kRefused:
      return 3;
    case ErrorKind::kConflict:
      return 4;
    case ErrorKind::kOutcomeUnknown:
      return 5;
    default:
      return 1;
  }
}

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

void rethrow_with_context(const std::string& context, ErrorKind foreign_kind) {
  try {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted || std::string_view(error.what()).contains(context)) throw;
    fail(error.kind(), "{}: {}", context, error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::kFailed, "{}: out of memory", context);
  } catch (const std::exception& error) {
    fail(foreign_kind, "{}: {}", context, error.what());
  }
}

}  // namespace laketend
