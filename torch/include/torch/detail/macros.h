// libtorch's macros, but for those of dispatch.h.
#pragma once

#include <spoolgrad/spoolgrad.h>

namespace spoolgrad::detail {
void warn(const std::string& message);
}

/// Code that was copied out of libtorch marks its declarations with this.
#define TORCH_API

/// Hints for the compiler's layout of a branch.
#define C10_LIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 1))
#define C10_UNLIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 0))

/// The release of libtorch whose names and results these are.
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 14
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.14.0"

/// Declares the holder `Name` of the module `NameImpl`.
#define TORCH_MODULE(Name) SPOOLGRAD_MODULE(Name)

/// The same for a module of any name: `TORCH_MODULE_IMPL(ResNet18, ResNet<BasicBlock>)`.
#define TORCH_MODULE_IMPL(Name, ...) SPOOLGRAD_MODULE_IMPL(Name, __VA_ARGS__)

/// Declares an option: a member with a getter and a chaining setter.
#define TORCH_ARG(...) SPOOLGRAD_ARG(__VA_ARGS__)

/// In a module's class, gives containers values for the last arguments of its forward:
/// `FORWARD_HAS_DEFAULT_ARGS({1, AnyValue(2)})`. Defaults in forward's declaration work without it.
#define FORWARD_HAS_DEFAULT_ARGS(...) \
  ::spoolgrad::nn::Module::DefaultArguments default_arguments() override { return {__VA_ARGS__}; }

/// Throws an Error unless the condition holds. The message is the other arguments streamed
/// together, if there are any, and then the condition's text.
#define TORCH_CHECK(condition, ...) \
  SPOOLGRAD_CHECK(condition, __VA_OPT__(__VA_ARGS__, " ", ) "(expected " #condition ")")

/// The same check; it stays on in release builds.
#define AT_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERTM(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_CHECK_INDEX(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_CHECK_TYPE(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_CHECK_VALUE(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) TORCH_CHECK(__VA_ARGS__)

/// Checks a comparison, and shows both values if it fails. Each side is evaluated once.
#define SPOOLGRAD_CHECK_COMPARISON(left, op, right)                                             \
  [](const auto& a, const auto& b) {                                                            \
    SPOOLGRAD_CHECK(a op b, "expected " #left " " #op " " #right ", but they are ", a, " and ", \
                    b);                                                                         \
  }(left, right)
#define TORCH_CHECK_EQ(left, right) SPOOLGRAD_CHECK_COMPARISON(left, ==, right)
#define TORCH_CHECK_NE(left, right) SPOOLGRAD_CHECK_COMPARISON(left, !=, right)
#define TORCH_CHECK_LT(left, right) SPOOLGRAD_CHECK_COMPARISON(left, <, right)
#define TORCH_CHECK_LE(left, right) SPOOLGRAD_CHECK_COMPARISON(left, <=, right)
#define TORCH_CHECK_GT(left, right) SPOOLGRAD_CHECK_COMPARISON(left, >, right)
#define TORCH_CHECK_GE(left, right) SPOOLGRAD_CHECK_COMPARISON(left, >=, right)

/// Sends the arguments, streamed together, where the library's warnings go.
#define TORCH_WARN(...) ::spoolgrad::detail::warn(::spoolgrad::str(__VA_ARGS__))

/// The same, the first time that the program reaches this line.
#define TORCH_WARN_ONCE(...)                                                               \
  do {                                                                                     \
    [[maybe_unused]] static const bool spoolgrad_warned = (TORCH_WARN(__VA_ARGS__), true); \
  } while (false)

/// Throws an Error whose message is the arguments.
#define AT_ERROR(...) ::spoolgrad::detail::fail(__VA_ARGS__)
