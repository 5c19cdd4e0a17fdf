#pragma once

#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

namespace spoolgrad {

// Argument-dependent lookup (ADL) lets `relu(x)` find spoolgrad::relu, as with libtorch. It does
// not look in here, so a program may have a save() or a save_image() of its own.
namespace no_adl {}
using namespace no_adl;

/// What the library throws. The message gives the operation, the values and the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
  /// The message is "operation: problem". An error that rewords a `cause` keeps its line.
  Error(const std::string& operation, const std::string& problem, const Error* cause = nullptr);

  /// The message and then, in a program compiled with -g, the line of yours that led to it.
  const char* what() const noexcept override;
  /// The message alone.
  const char* what_without_backtrace() const noexcept { return std::runtime_error::what(); }
  std::string msg() const { return what_without_backtrace(); }

  /// The two parts of the message. The operation is empty if the error was made without one.
  std::string operation() const { return {what_without_backtrace(), operation_length_}; }
  std::string problem() const {
    return what_without_backtrace() + (operation_length_ > 0 ? operation_length_ + 2 : 0);
  }

 private:
  struct Origin;
  std::shared_ptr<Origin> origin_;
  size_t operation_length_ = 0;
};

namespace no_adl {

/// Streams its arguments into one string, whatever the program's locale.
template <class... Pieces>
std::string str(const Pieces&... pieces) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  static_cast<void>((text << ... << pieces));
  return text.str();
}

}  // namespace no_adl

namespace detail {

/// Kept out of line, so that a check costs its caller one branch.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(const Pieces&... pieces) {
  throw Error(str(pieces...));
}

template <class Name, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error_in(const Name& operation,
                                                           const Pieces&... pieces) {
  throw Error(str(operation), str(pieces...));
}

/// Lets string literals of every length share one instantiation of throw_error.
template <class T>
const T& piece(const T& value) {
  return value;
}
inline const char* piece(const char* text) { return text; }

/// Throws an Error whose message is the pieces, streamed.
template <class... Pieces>
[[noreturn, gnu::always_inline]] inline void fail(const Pieces&... pieces) {
  throw_error(piece(pieces)...);
}

/// The same, where the first piece is the operation that is to blame.
template <class... Pieces>
[[noreturn, gnu::always_inline]] inline void fail_in(const Pieces&... pieces) {
  throw_error_in(piece(pieces)...);
}

}  // namespace detail
}  // namespace spoolgrad

/// Throws an Error unless `condition` holds. The message's pieces are evaluated only then.
#define SPOOLGRAD_CHECK(condition, ...) \
  (static_cast<bool>(condition) ? void() : ::spoolgrad::detail::fail(__VA_ARGS__))

/// The same for a message "operation: problem". Inside a module, the module's path joins the two.
#define SPOOLGRAD_REQUIRE(condition, operation, ...) \
  (static_cast<bool>(condition) ? void() : ::spoolgrad::detail::fail_in(operation, __VA_ARGS__))
