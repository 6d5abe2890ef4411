#pragma once

#include <string_view>

#include <gtest/gtest.h>

#include "laketend/base/error.h"

namespace laketend::test {

// For EXPECT_TRUE: `action` throws an Error of `kind` whose message contains `text`.
template <typename Action>
testing::AssertionResult fails_with(ErrorKind kind, std::string_view text, Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).contains(text)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace laketend::test
