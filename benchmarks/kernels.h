#pragma once

#include <vector>

#include "workload.h"

// The workloads that are a single operation, on values in [0.5, 1.5).

namespace benchmarks {

using Shape = std::vector<int64_t>;

inline Tensor operand(const Shape& shape, torch::ScalarType dtype) {
  return torch::rand(shape, dtype).add_(0.5).to(device);
}

inline Workload unary(const std::string& name, const Shape& shape, Tensor (*op)(const Tensor&),
                      torch::ScalarType dtype = torch::kFloat32) {
  return {name, [=] { return Job{[op, x = operand(shape, dtype)] { return op(x); }}; }};
}

inline Workload binary(const std::string& name, const Shape& first, const Shape& second,
                       Tensor (*op)(const Tensor&, const Tensor&),
                       torch::ScalarType dtype = torch::kFloat32) {
  return {name, [=] {
            Tensor x = operand(first, dtype);
            Tensor y = operand(second, dtype);
            return Job{[=] { return op(x, y); }};
          }};
}

inline Job rsqrt_out() {
  Tensor x = operand({1 << 16}, torch::kFloat32);
  Tensor out = torch::empty_like(x);
  return {[=]() mutable { return torch::rsqrt_out(out, x); }};
}

inline Job small_solves() {
  // A heavy diagonal keeps each system far from singular.
  Tensor a = operand({10000, 3, 3}, torch::kFloat32) + 4 * torch::eye(3).to(device);
  Tensor b = operand({10000, 3, 1}, torch::kFloat32);
  return {[=] { return torch::linalg_solve(a, b); }};
}

inline std::vector<Workload> kernel_workloads() {
  using T = const Tensor&;
  return {
      {"kernel/rsqrt_out_64k", rsqrt_out},
      unary("kernel/rsqrt_16m", {1 << 24}, [](T x) { return x.rsqrt(); }),
      unary("kernel/exp_1m", {1 << 20}, [](T x) { return x.exp(); }),
      unary("kernel/pow_1m", {1 << 20}, [](T x) { return torch::pow(10000.0, x); }),
      unary("kernel/sigmoid_1m", {1 << 20}, [](T x) { return x.sigmoid(); }),
      unary("kernel/gelu_1m", {1 << 20}, [](T x) { return torch::gelu(x); }),
      unary("kernel/log_softmax", {1024, 1000}, [](T x) { return x.log_softmax(-1); }),
      unary("kernel/sum_rows", {2048, 2048}, [](T x) { return x.sum(0); }),
      unary("kernel/sum_middle", {63, 129, 65}, [](T x) { return x.sum(1); }),
      unary("kernel/sum_narrow", {500'001, 3}, [](T x) { return x.sum(0); }),
      unary("kernel/variance", {1001, 999}, [](T x) { return x.var(1); }),
      unary("kernel/transpose_copy", {2048, 2048}, [](T x) { return x.t().contiguous(); }),
      // The gaps count as read, since memory moves in whole cache lines.
      unary("kernel/strided_tanh", {1001, 999}, [](T x) { return x.slice(1, 0, 999, 2).tanh(); }),
      binary("kernel/transposed_add", {1001, 999}, {999, 1001}, [](T x, T y) { return x + y.t(); }),
      binary("kernel/broadcast_add", {40001, 3}, {3}, [](T x, T y) { return x + y; }),
      unary("kernel/matmul_64", {64, 64}, [](T x) { return x.matmul(x); }),
      unary("kernel/matmul_333", {333, 333}, [](T x) { return x.matmul(x); }),
      unary("kernel/matmul_1024", {1024, 1024}, [](T x) { return x.matmul(x); }),
      unary(
          "kernel/complex_mm", {256, 256}, [](T x) { return x.mm(x); }, torch::kComplexFloat),
      binary(
          "kernel/complex_mul", {1 << 18}, {1 << 18}, [](T x, T y) { return x * y; },
          torch::kComplexFloat),
      {"kernel/solve_3x3", small_solves},
      unary(
          "kernel/erf_float64", {1 << 19}, [](T x) { return x.erf(); }, torch::kFloat64),
      binary("kernel/cdist", {1000, 64}, {1000, 64}, [](T x, T y) { return torch::cdist(x, y); }),
      unary("kernel/to_half", {1 << 20}, [](T x) { return x.to(torch::kHalf); }),
  };
}

}  // namespace benchmarks
