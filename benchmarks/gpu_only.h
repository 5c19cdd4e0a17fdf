#pragma once

#include <string>
#include <vector>

#include "kernels.h"
#include "models/gpt.h"
#include "models/mlp.h"
#include "models/recurrent.h"

// The workloads that only a GPU runs: sizes that fill it, and its traffic with the host. Each has a
// twin in on_gpu/.

namespace benchmarks {

// Values in [-1, 1) that look random. Whole numbers make them, on the device, so PyTorch gets the
// same ones at once.
inline Tensor noise(const Shape& shape, int64_t seed) {
  constexpr int64_t kPrime = (int64_t{1} << 31) - 1;
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  Tensor hash = torch::arange(count, torch::dtype(torch::kLong).device(device)) * 48271;
  for (int round = 0; round < 3; ++round) {
    hash = (hash + seed * 1000003).remainder(kPrime);
    hash = hash * hash;
  }
  return (hash.remainder(kPrime).remainder(65536).to(torch::kFloat32) / 32768 - 1).view(shape);
}

// `op`, and the gradients of its operands, which have these shapes.
template <class Op>
Job forward_and_backward(const std::vector<Shape>& shapes, torch::ScalarType dtype, Op op) {
  std::vector<Tensor> leaves;
  leaves.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    leaves.push_back(noise(shape, std::ssize(leaves) + 1).to(dtype).requires_grad_());
  }
  const Tensor gradient = noise(op(leaves).sizes().vec(), 9).to(dtype);
  const Step step = [=]() mutable {
    for (Tensor& leaf : leaves) leaf.mutable_grad() = Tensor();
    const Tensor result = op(leaves);
    result.backward(gradient);
    return result.detach();
  };
  return {step, {}, leaves};
}

inline Job convolution(const Shape& images, int64_t out, int64_t size, int64_t groups,
                       torch::ScalarType dtype) {
  const auto options = F::Conv2dFuncOptions().padding(size / 2).groups(groups);
  return forward_and_backward({images, {out, images[1] / groups, size, size}}, dtype,
                              [=](const auto& x) { return F::conv2d(x[0], x[1], options); });
}

inline Job product(int64_t side, torch::ScalarType dtype) {
  Tensor a = noise({side, side}, 1).to(dtype), b = noise({side, side}, 2).to(dtype);
  return {[=] { return a.matmul(b); }};
}

inline Job linear_layer(int64_t batch, int64_t in, int64_t out, torch::ScalarType dtype) {
  return forward_and_backward({{batch, in}, {out, in}, {out}}, dtype,
                              [](const auto& x) { return F::linear(x[0], x[1], x[2]); });
}

inline Job causal_attention(const Shape& shape, torch::ScalarType dtype) {
  return forward_and_backward({shape, shape, shape}, dtype, [](const auto& x) {
    return torch::scaled_dot_product_attention(x[0], x[1], x[2], {}, 0.0, /*is_causal=*/true);
  });
}

// On positive values, in a tensor several times the size of a GPU's cache.
inline Workload bandwidth(const std::string& name, Tensor (*op)(const Tensor&),
                          torch::ScalarType dtype = torch::kFloat32) {
  return {"bandwidth/" + name, [=] {
            return Job{[op, x = (noise({16384, 4096}, 1) + 1.5).to(dtype)] { return op(x); }};
          }};
}

inline Job item_latency() {
  Tensor count = torch::zeros({}, device);
  return {[=] { return count.fill_(count.item<float>() + 1); }};
}

inline Tensor on_host(const Tensor& x, bool pinned) {
  return pinned ? x.cpu().pin_memory() : x.cpu();
}

inline Job upload(int64_t count, bool pinned) {
  return {[=, x = on_host(noise({count}, 1), pinned)] { return x.to(device, pinned); }};
}

inline Job upload_and_train(int64_t batch, const std::vector<int64_t>& widths, bool pinned) {
  Tensor input = on_host(noise({batch, widths.front()}, 1), pinned);
  Tensor labels = on_host(random_labels(widths.back(), {batch}), pinned);
  const auto loss_of = [=](nn::SequentialImpl& net) {
    Tensor x = input.to(device, pinned), y = labels.to(device, pinned);
    return F::cross_entropy(net.forward(x), y);
  };
  return training<torch::optim::Adam>(layers_of<nn::ReLU>(widths).ptr(), loss_of,
                                      {{"labels", labels}});
}

#ifdef SPOOLGRAD_CHECK
struct MixedPrecision {
  spoolgrad::AutocastGuard guard{torch::kBFloat16};
};
#endif

inline std::vector<Workload> gpu_workloads() {
  using T = const Tensor&;
  static constexpr Gpt::Sizes kGpt{.width = 512, .heads = 8, .layers = 4, .words = 8192};
  // clang-format off
  std::vector<Workload> all = {
      {"gpu/lstm", [] { return lstm(512, 512, 128, 64); }},
      {"gpu/gpt_float32", [] { return gpt(kGpt, 8, 512); }},
#ifdef SPOOLGRAD_CHECK
      {"gpu/gpt_autocast", [] { return gpt<MixedPrecision>(kGpt, 8, 512); }},
#endif

      bandwidth("copy", [](T x) { return x.clone(); }),
      bandwidth("add", [](T x) { return x + 1; }),
      bandwidth("rsqrt", [](T x) { return x.rsqrt(); }),
      bandwidth("sigmoid", [](T x) { return x.sigmoid(); }),
      bandwidth("softmax", [](T x) { return x.softmax(-1); }),
      bandwidth("log_softmax", [](T x) { return x.log_softmax(-1); }),
      bandwidth("layer_norm", [](T x) { return torch::layer_norm(x, {x.size(1)}); }),
      bandwidth("sum_all", [](T x) { return x.sum(); }),
      bandwidth("sum_dim_0", [](T x) { return x.sum(0); }),
      bandwidth("sum_dim_1", [](T x) { return x.sum(1); }),
      bandwidth("to_bfloat16", [](T x) { return x.to(torch::kBFloat16); }),
      bandwidth("add_bfloat16", [](T x) { return x + 1; }, torch::kBFloat16),
      bandwidth("gelu_bfloat16", [](T x) { return torch::gelu(x); }, torch::kBFloat16),

      {"host/item", item_latency},
      {"host/upload_pageable", [] { return upload(1 << 24, false); }},
      {"host/upload_pinned", [] { return upload(1 << 24, true); }},
      {"host/train_pageable", [] { return upload_and_train(2048, {3072, 512, 10}, false); }},
      {"host/train_pinned", [] { return upload_and_train(2048, {3072, 512, 10}, true); }},
  };
  const auto add = [&](const std::string& name, auto make) {
    all.push_back({"op/" + name + "_float32", [=] { return make(torch::kFloat32); }});
    all.push_back({"op/" + name + "_bfloat16", [=] { return make(torch::kBFloat16); }});
  };
  add("conv3x3_64", [](auto dtype) { return convolution({64, 64, 56, 56}, 64, 3, 1, dtype); });
  add("conv3x3_256", [](auto dtype) { return convolution({64, 256, 14, 14}, 256, 3, 1, dtype); });
  add("conv1x1", [](auto dtype) { return convolution({64, 256, 56, 56}, 64, 1, 1, dtype); });
  add("depthwise", [](auto dtype) { return convolution({64, 144, 56, 56}, 144, 3, 144, dtype); });
  add("matmul", [](auto dtype) { return product(4096, dtype); });
  add("linear", [](auto dtype) { return linear_layer(8192, 1024, 4096, dtype); });
  add("attention", [](auto dtype) { return causal_attention({4, 8, 2048, 64}, dtype); });
  // clang-format on
  return all;
}

}  // namespace benchmarks
