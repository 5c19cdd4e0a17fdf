#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

// Elementwise functions of one tensor. f(x) returns a new tensor, f_(x) overwrites x, and
// f_out(out, x) writes to `out`. A function that needs floating numbers makes float32 of integers.

namespace spoolgrad {

/// rsqrt, exp, log, sin, tanh, abs, relu and the other regular ones. The list describes each.
#define SPOOLGRAD_UNARY(f, Formula) \
  Tensor f(const Tensor& self);     \
  Tensor& f##_(Tensor& self);       \
  Tensor& f##_out(Tensor& out, const Tensor& self);
#define SPOOLGRAD_FUNCTION(f, ...) Tensor f(const Tensor& self __VA_OPT__(, ) __VA_ARGS__);
#include <spoolgrad/core/elementwise_list.inc>

/// x * x.
Tensor square(const Tensor& self);
Tensor& square_(Tensor& self);
Tensor& square_out(Tensor& out, const Tensor& self);

/// Every bit flipped; for bool, logical_not.
Tensor bitwise_not(const Tensor& self);
Tensor& bitwise_not_(Tensor& self);
Tensor& bitwise_not_out(Tensor& out, const Tensor& self);

/// The nearest multiple of 10^-decimals. A tie goes to the even one.
Tensor round(const Tensor& self, int64_t decimals);
Tensor& round_(Tensor& self, int64_t decimals);
Tensor& round_out(Tensor& out, const Tensor& self, int64_t decimals);

/// Replaces NaN and the infinities; by default with 0 and the dtype's largest numbers.
Tensor nan_to_num(const Tensor& self, std::optional<double> nan = std::nullopt,
                  std::optional<double> posinf = std::nullopt,
                  std::optional<double> neginf = std::nullopt);
Tensor& nan_to_num_(Tensor& self, std::optional<double> nan = std::nullopt,
                    std::optional<double> posinf = std::nullopt,
                    std::optional<double> neginf = std::nullopt);
Tensor& nan_to_num_out(Tensor& out, const Tensor& self, std::optional<double> nan = std::nullopt,
                       std::optional<double> posinf = std::nullopt,
                       std::optional<double> neginf = std::nullopt);

/// The argument of a complex number; for a real one, pi if it is negative and else 0.
Tensor angle(const Tensor& self);
Tensor& angle_out(Tensor& out, const Tensor& self);

/// Which elements are NaN, and which are infinite.
Tensor isnan(const Tensor& self);
Tensor& isnan_out(Tensor& out, const Tensor& self);
Tensor isinf(const Tensor& self);
Tensor& isinf_out(Tensor& out, const Tensor& self);

}  // namespace spoolgrad
