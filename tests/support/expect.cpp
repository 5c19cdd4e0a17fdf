#include "tests/support/expect.h"

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>

#include "core/src/parallel.h"

namespace spoolgrad::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult is_alike(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return AssertionFailure() << "a tensor is undefined";
  if (a.dtype() == b.dtype() && a.sizes() == b.sizes()) return AssertionSuccess();
  return AssertionFailure() << str(a.dtype(), a.sizes(), " against ", b.dtype(), b.sizes());
}

bool agree(double a, double b, double tolerance) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

}  // namespace

std::string test_dir() {
  // For programs that were built on another machine.
  const char* moved = std::getenv("SPOOLGRAD_TEST_DIR");
  return moved != nullptr ? moved : SPOOLGRAD_TEST_DIR;
}

std::string with_slashes(std::string text) {
#if defined(_WIN32)
  std::ranges::replace(text, '\\', '/');
#endif
  return text;
}

AssertionResult throws_error(const std::function<void()>& statement,
                             std::initializer_list<std::string> pieces) {
  try {
    statement();
  } catch (const Error& error) {
    for (const std::string& piece : pieces) {
      if (with_slashes(error.msg()).find(with_slashes(piece)) != std::string::npos) continue;
      return AssertionFailure() << '"' << piece << "\" is not in \"" << error.what() << '"';
    }
    return AssertionSuccess();
  }
  return AssertionFailure() << "nothing was thrown";
}

AssertionResult is_close(const Tensor& actual, const Tensor& expected) {
  if (AssertionResult alike = is_alike(actual, expected); !alike) return alike;
  const ScalarType parts = toRealValueType(actual.dtype());
  const double tolerance = !isFloatingType(parts) ? 0 : parts == kFloat64 ? 1e-10 : 1e-5;
  const auto got = actual.to_vector<std::complex<double>>();
  const auto want = expected.to_vector<std::complex<double>>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (!agree(got[i].real(), want[i].real(), tolerance) ||
        !agree(got[i].imag(), want[i].imag(), tolerance)) {
      return AssertionFailure() << "element " << i << " is " << got[i] << ", not " << want[i];
    }
  }
  return AssertionSuccess();
}

AssertionResult has_same_bits(const Tensor& a, const Tensor& b) {
  if (AssertionResult alike = is_alike(a, b); !alike) return alike;
  const Tensor first = a.detach().cpu().contiguous();
  const Tensor second = b.detach().cpu().contiguous();
  if (a.numel() == 0 || std::memcmp(first.data_ptr(), second.data_ptr(), first.nbytes()) == 0) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "the bits differ";
}

Threads::Threads(int count)
    : count_before_(get_num_threads()), grain_before_(detail::set_parallel_grain(1)) {
  set_num_threads(count);
}

Threads::~Threads() {
  set_num_threads(count_before_);
  detail::set_parallel_grain(grain_before_);
}

Warnings::Warnings() {
  set_warning_handler([this](std::string_view message) { messages.emplace_back(message); });
}

Warnings::~Warnings() { set_warning_handler(nullptr); }

}  // namespace spoolgrad::test
