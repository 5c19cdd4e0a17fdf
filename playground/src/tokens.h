#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace playground {

struct Token {
  enum Kind { kName, kNumber, kSymbol, kEndOfLine, kEnd };
  Kind kind;
  /// A part of the code, so it also says where the token is.
  std::string_view text;
};

/// A fault in the code, and the part that is to blame.
struct CodeError : std::runtime_error {
  CodeError(const std::string& message, std::string_view blamed)
      : std::runtime_error(message), place(blamed) {}
  std::string_view place;
};

/// Leaves out comments, and line breaks inside brackets. The last token is kEnd.
std::vector<Token> tokens_of(std::string_view code);

}  // namespace playground
