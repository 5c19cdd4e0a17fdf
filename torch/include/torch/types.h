// Lets a program written for libtorch use spoolgrad under libtorch's names. This header is on the
// include path only of programs that link to the target spoolgrad::torch.
#pragma once

#include <spoolgrad/spoolgrad.h>

#include <complex>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace spoolgrad::detail {
void warn(const std::string& message);
}

// libtorch's aliases. torch::autograd is spoolgrad::autograd, so they are declared in spoolgrad.
namespace spoolgrad {
using Dtype = ScalarType;
inline constexpr ScalarType kByte = kUInt8, kU8 = kUInt8, kChar = kInt8, kI8 = kInt8;
inline constexpr ScalarType kI16 = kInt16, kI32 = kInt32, kI64 = kInt64;
inline constexpr ScalarType kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;
}  // namespace spoolgrad

namespace spoolgrad::autograd {
using Variable = Tensor;
using spoolgrad::AutoGradMode;
using spoolgrad::GradMode;
}  // namespace spoolgrad::autograd

namespace c10 {
using namespace spoolgrad;
using std::make_optional;

/// dtype() is a ScalarType already.
inline ScalarType typeMetaToScalarType(ScalarType dtype) { return dtype; }

/// The element type of a complex tensor.
template <class T>
using complex = std::complex<T>;

/// Counts from `begin`, or 0, up to `end`: `for (const auto i : c10::irange(n))`.
template <class T>
struct irange {
  struct Position {
    T operator*() const { return value; }
    void operator++() { ++value; }
    bool operator!=(Position stop) const { return value < stop.value; }
    T value;
  };

  explicit irange(T end) : last{end} {}
  template <class Begin>
  irange(Begin begin, T end) : first{static_cast<T>(begin)}, last{end} {}
  Position begin() const { return first; }
  Position end() const { return last; }

  Position first{}, last;
};
}  // namespace c10

namespace at {
using namespace spoolgrad;
using c10::irange;
using c10::make_optional;
using c10::typeMetaToScalarType;

/// The older name of cuda::is_available().
inline bool hasCUDA() { return cuda::is_available(); }

/// A limit on the operations that run side by side. Here they run one by one, within any limit.
inline void set_num_interop_threads(int count) {
  SPOOLGRAD_CHECK(count > 0, "set_num_interop_threads: the count must be positive, not ", count);
}
inline int get_num_interop_threads() { return 1; }
}  // namespace at

namespace torch {
using namespace at;
}  // namespace torch

/// The release of libtorch whose names and results these are.
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 14
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.14.0"

/// libtorch lets its users print a vector, with spaces between the elements.
template <class T, class Allocator>
std::ostream& operator<<(std::ostream& out, const std::vector<T, Allocator>& values) {
  for (size_t i = 0; i < values.size(); ++i) out << (i > 0 ? " " : "") << values[i];
  return out;
}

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
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)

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

/// Throws an Error whose message is the arguments.
#define AT_ERROR(...) ::spoolgrad::detail::fail(__VA_ARGS__)
