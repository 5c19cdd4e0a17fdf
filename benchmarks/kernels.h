#pragma once

#include <vector>

#include "workload.h"

// The workloads that are a single operation, on values in [0.5, 1.5).

namespace benchmarks {

using Shape = std::vector<int64_t>;

inline Tensor operand(const Shape& shape) { return torch::rand(shape).add_(0.5).to(device); }

// The operands are read once, and the result is written once.
inline Job single_pass(const Step& step, int64_t operand_bytes, int64_t operations) {
  const int64_t bytes = operand_bytes + bytes_of(step());
  return {step, {operations, bytes, bytes, sizeof(float)}};
}

inline Workload unary(const std::string& name, const Shape& shape, Tensor (*op)(const Tensor&)) {
  return {name, [=] {
            Tensor x = operand(shape);
            return single_pass([=] { return op(x); }, bytes_of(x), x.numel());
          }};
}

inline Workload binary(const std::string& name, const Shape& first, const Shape& second,
                       Tensor (*op)(const Tensor&, const Tensor&)) {
  return {name, [=] {
            Tensor x = operand(first);
            Tensor y = operand(second);
            return single_pass([=] { return op(x, y); }, bytes_of(x) + bytes_of(y), x.numel());
          }};
}

inline Job rsqrt_out() {
  Tensor x = operand({1 << 16});
  Tensor out = torch::empty_like(x);
  return single_pass([=]() mutable { return torch::rsqrt_out(out, x); }, bytes_of(x), x.numel());
}

inline Job matmul(int64_t size) {
  Tensor x = operand({size, size});
  return single_pass([=] { return x.matmul(x); }, bytes_of(x), 2 * size * size * size);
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
      {"kernel/matmul_64", [] { return matmul(64); }},
      {"kernel/matmul_333", [] { return matmul(333); }},
      {"kernel/matmul_1024", [] { return matmul(1024); }},
  };
}

// For a GPU's memory bandwidth: a tensor several times the size of its cache.
inline std::vector<Workload> bandwidth_workloads() {
  using T = const Tensor&;
  const Shape large = {16384, 4096};
  return {
      unary("bandwidth/copy", large, [](T x) { return x.clone(); }),
      unary("bandwidth/add", large, [](T x) { return x + 1; }),
      unary("bandwidth/rsqrt", large, [](T x) { return x.rsqrt(); }),
      unary("bandwidth/sigmoid", large, [](T x) { return x.sigmoid(); }),
      unary("bandwidth/softmax", large, [](T x) { return x.softmax(-1); }),
      unary("bandwidth/log_softmax", large, [](T x) { return x.log_softmax(-1); }),
  };
}

}  // namespace benchmarks
