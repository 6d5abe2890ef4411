#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace laketend::sql {

enum class TokenKind : uint8_t {
  kWord,        // a keyword, a bare name or digits
  kQuotedName,  // in backticks or double quotes
  kString,
  kSymbol,  // any other character
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string text;  // without its quotes
  size_t begin = 0;  // byte offsets in the statement
  size_t end = 0;
};

// Drops comments. The last token is kEnd. Inside quotes, a doubled quote stands for itself.
std::vector<Token> tokenize(std::string_view statement);

// Throws a usage error that shows the statement with a caret under `offset`.
[[noreturn]] void fail_at(std::string_view statement, size_t offset, std::string_view problem);

}  // namespace laketend::sql
