#include "playground/src/tokens.h"

#include <algorithm>

namespace playground {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Any character beyond ASCII may be part of a name, as in θ.
bool is_in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         (c & 0x80) != 0;
}

// Letters that follow are taken too, so that 2x is one wrong number.
size_t length_of_number(std::string_view rest) {
  size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char c = rest[length], before = rest[length - 1];
    const bool is_sign = (c == '-' || c == '+') && (before == 'e' || before == 'E');
    if (!is_in_name(c) && c != '.' && !is_sign) break;
  }
  return length;
}

Token first_token(std::string_view rest) {
  if (rest[0] == '\n' || rest[0] == ';') return {Token::kEndOfLine, rest.substr(0, 1)};
  if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    return {Token::kNumber, rest.substr(0, length_of_number(rest))};
  }
  if (is_in_name(rest[0])) {
    return {Token::kName,
            rest.substr(0, std::ranges::find_if_not(rest, is_in_name) - rest.begin())};
  }
  for (const char* pair : {"**", "::", "<=", ">=", "==", "+=", "-=", "*=", "/="}) {
    if (rest.starts_with(pair)) return {Token::kSymbol, rest.substr(0, 2)};
  }
  return {Token::kSymbol, rest.substr(0, 1)};
}

}  // namespace

std::vector<Token> tokens_of(std::string_view code) {
  std::vector<Token> tokens;
  std::vector<std::string_view> open_brackets;
  while (!code.empty()) {
    size_t length = 1;
    if (code[0] == '#' || code.starts_with("//")) {
      const bool is_after_operand =
          !tokens.empty() && tokens.back().kind != Token::kEndOfLine && tokens.back().text != ",";
      if (code[0] == '/' && is_after_operand) {
        throw CodeError("Python would divide here, and C++ begin a comment; write / or #",
                        code.substr(0, 2));
      }
      length = std::min(code.find('\n'), code.size());
    } else if (code.starts_with("/*") && code.find("*/", 2) != std::string_view::npos) {
      length = code.find("*/", 2) + 2;
    } else if (code.starts_with("\xC2\xA0")) {
      length = 2;  // the no-break space of text that was copied from a page
    } else if (code.find_first_of(open_brackets.empty() ? " \t\r" : " \t\r\n") != 0) {
      const std::string_view text = tokens.emplace_back(first_token(code)).text;
      length = text.size();
      if (text == "(" || text == "[" || text == "{") open_brackets.push_back(text);
      if ((text == ")" || text == "]" || text == "}") && !open_brackets.empty())
        open_brackets.pop_back();
    }
    code.remove_prefix(length);
  }
  if (!open_brackets.empty()) throw CodeError("this bracket is never closed", open_brackets.back());
  tokens.push_back({Token::kEnd, code});
  return tokens;
}

}  // namespace playground
