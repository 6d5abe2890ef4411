#include "laketend/sql/lexer.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "laketend/base/error.h"

namespace laketend::sql {
namespace {

bool is_word_byte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80; }

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t skip_blanks_and_comments(std::string_view statement, size_t offset) {
  while (true) {
    offset = std::min(statement.find_first_not_of(" \t\r\n", offset), statement.size());
    if (statement.substr(offset).starts_with("--")) {
      offset = statement.find('\n', offset);
    } else if (statement.substr(offset).starts_with("/*")) {
      const size_t close = statement.find("*/", offset + 2);
      if (close == std::string_view::npos) fail_at(statement, offset, "this comment is never closed");
      offset = close + 2;
    } else {
      return offset;
    }
  }
}

Token quoted_token(std::string_view statement, size_t begin) {
  const char quote = statement[begin];
  Token token{
      .kind = quote == '\'' ? TokenKind::kString : TokenKind::kQuotedName, .begin = begin, .end = begin};
  do {
    const size_t close = statement.find(quote, token.end + 1);
    if (close == std::string_view::npos) fail_at(statement, begin, "this quote is never closed");
    if (token.end != begin) token.text += quote;
    token.text += statement.substr(token.end + 1, close - token.end - 1);
    token.end = close + 1;
  } while (statement.substr(token.end).starts_with(quote));
  return token;
}

Token token_at(std::string_view statement, size_t begin) {
  const std::string_view rest = statement.substr(begin);
  if (rest.empty()) return {.begin = begin, .end = begin};
  if (std::string_view("'\"`").contains(rest.front())) return quoted_token(statement, begin);
  const std::string word(rest.begin(), std::ranges::find_if_not(rest, is_word_byte));
  if (word.empty()) return {TokenKind::kSymbol, {rest.front()}, begin, begin + 1};
  return {TokenKind::kWord, word, begin, begin + word.size()};
}

}  // namespace

std::vector<Token> tokenize(std::string_view statement) {
  std::vector<Token> tokens;
  do {
    const size_t offset = tokens.empty() ? 0 : tokens.back().end;
    tokens.push_back(token_at(statement, skip_blanks_and_comments(statement, offset)));
  } while (tokens.back().kind != TokenKind::kEnd);
  return tokens;
}

void fail_at(std::string_view statement, size_t offset, std::string_view problem) {
  const std::string_view before = statement.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  std::string line(statement.substr(line_start, statement.find('\n', offset) - line_start));
  std::ranges::replace(line, '\t', ' ');
  const auto column = std::ranges::count_if(before.substr(line_start), starts_character) + 1;
  fail(ErrorKind::kUsage, "syntax error at line {}, column {}: {}\n  {}\n  {:>{}}",
       std::ranges::count(before, '\n') + 1, column, problem, line, '^', column);
}

}  // namespace laketend::sql
