#pragma once

#include <gtest/gtest.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

namespace spoolgrad::test {

/// The absolute path of the tests folder.
std::string test_dir();

/// On Windows, turns the separators of paths into those of other systems.
std::string with_slashes(std::string text);

::testing::AssertionResult throws_error(const std::function<void()>& statement,
                                        std::initializer_list<std::string> pieces);
/// Same dtype and shape, and values within a few roundings of that dtype. NaN matches only NaN.
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected);
::testing::AssertionResult has_same_bits(const Tensor& a, const Tensor& b);

/// Runs kernels on `count` threads, however small the work, until the end of the scope.
class Threads {
 public:
  explicit Threads(int count);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

 private:
  int count_before_;
  int64_t grain_before_;
};

/// Collects the library's warnings until the end of the scope.
struct Warnings {
  Warnings();
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings();

  std::vector<std::string> messages;
};

}  // namespace spoolgrad::test

/// Expects a spoolgrad::Error whose message holds each of the pieces.
#define EXPECT_ERROR(statement, ...) \
  EXPECT_TRUE(::spoolgrad::test::throws_error([&] { statement; }, {__VA_ARGS__}))
#define EXPECT_CLOSE(...) EXPECT_TRUE(::spoolgrad::test::is_close(__VA_ARGS__))
#define EXPECT_SAME_BITS(...) EXPECT_TRUE(::spoolgrad::test::has_same_bits(__VA_ARGS__))
