#pragma once

#include <string>
#include <vector>

#include "gpu_only.h"
#include "kernels.h"
#include "models/convolutional.h"
#include "models/encoder.h"
#include "models/formulas.h"
#include "models/gpt.h"
#include "models/lookup.h"
#include "models/mlp.h"
#include "models/recurrent.h"

// Every workload, with its name and sizes.

namespace benchmarks {

inline std::vector<Workload> model_workloads() {
  static constexpr Gpt::Sizes kChatModel{.width = 384, .heads = 6, .layers = 6, .words = 8000};
  // clang-format off
  return {
      {"small/scalar_chain", scalar_chain},
      {"small/moons_mlp", [] { return mlp<nn::Tanh>(32, {2, 16, 16, 2}); }},
      {"small/unrolled_rnn", [] { return unrolled_rnn(32); }},
      {"small/transformer_32", [] { return transformer(32, 4, 2, 16, 4); }},
      {"medium/image_mlp", [] { return mlp(64, {784, 128, 10}); }},
      {"medium/image_cnn", image_cnn},
      {"medium/transformer_64", [] { return transformer(64, 4, 2, 64, 16); }},
      {"large/transformer_256", [] { return transformer(256, 8, 4, 128, 8); }},

      {"train/resnet", [] { return resnet(basic_block, 16, 32, 32); }},
      {"train/mobilenet", [] { return resnet(inverted_block, 16, 16, 32); }},
      {"train/generator", [] { return generator(32, 16); }},
      {"train/gpt_tiny", [] { return gpt({32, 4, 2, 65}, 4, 16); }},
      {"train/gpt_128", [] { return gpt({128, 4, 2, 2000}, 8, 64); }},
      {"train/physics_informed", [] { return physics_informed(32, 512); }},
      {"train/policy_gradient", [] { return policy_gradient(64, 64); }},
      {"train/graph_network", [] { return graph_network(32, 2000, 10000); }},
      {"train/recommender", [] { return recommender(50000, 32, 256); }},
      {"train/tagger", [] { return bidirectional_gru(48, 40, 16); }},
      {"train/simulation_small", [] { return simulation(64, 100); }},
      {"train/simulation_large", [] { return simulation(20000, 50); }},
      {"train/indexed_loop", [] { return indexed_loop(2000); }},

      {"infer/policy", [] { return policy_inference(64); }},
      {"infer/resnet", [] { return resnet_inference(32, 64); }},
      {"infer/gpt_token", [] { return gpt_next_token(kChatModel, 128, torch::kFloat32); }},
      {"infer/gpt_bfloat16", [] { return gpt_next_token(kChatModel, 128, torch::kBFloat16); }},
      {"infer/gpt_float16", [] { return gpt_next_token(kChatModel, 128, torch::kHalf); }},

      {"odd/mlp_widths", [] { return mlp(77, {301, 203, 67, 13}); }},
      {"odd/mlp_batch_1", [] { return mlp(1, {784, 128, 10}); }},
      {"odd/mlp_float64", [] { return mlp(64, {784, 128, 10}, torch::kFloat64); }},
      {"odd/mlp_dropout", [] { return mlp(100, {100, 300, 300, 10}, torch::kFloat32, 0.2); }},
      {"odd/transformer_51", [] { return transformer(51, 3, 2, 37, 7); }},
      {"odd/lstm", [] { return lstm(50, 100, 35, 20); }},
      {"odd/written_out_gelu", written_out_gelu},

      // Each differs from one above by a factor of ten in one size.
      {"scaling/batch_x10", [] { return transformer(32, 4, 2, 16, 40); }},
      {"scaling/depth_x10", [] { return transformer(32, 4, 20, 16, 4); }},
      {"scaling/steps_x10", [] { return unrolled_rnn(320); }},
      {"scaling/indexed_tenth", [] { return indexed_loop(200); }},
  };
  // clang-format on
}

inline std::vector<Workload> workloads() {
  std::vector<Workload> all = model_workloads();
  const auto add = [&](const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(kernel_workloads());
  if (device.is_cuda()) add(gpu_workloads());
  return all;
}

}  // namespace benchmarks
