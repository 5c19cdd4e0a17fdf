// Dense networks, embeddings, and the everyday tensor code around them.

#include "tests/onnx/tools/models.h"

namespace onnx_cases {
namespace {

using torch::indexing::None;
using torch::indexing::Slice;

void add_networks(Models& m) {
  m.add_layer("mlp", sample({kN, 4}),
              nn::Sequential(nn::Linear(4, 8), nn::ReLU(), nn::Dropout(0.5), nn::Linear(8, 3),
                             nn::LogSoftmax(1)));
  m.add_layer("mlp/activations", sample({kN, kM, 3}),
              nn::Sequential(nn::Linear(3, 6), nn::GELU(), nn::Linear(6, 6), nn::SiLU(),
                             nn::LeakyReLU(), nn::ELU(), nn::PReLU(), nn::Softplus(), nn::GLU(),
                             nn::Mish(), nn::Tanh(), nn::Sigmoid(), nn::Softmax(-1)));
  m.add_layer("embedding", indices_below(9, {kN, kM}),
              nn::Embedding(nn::EmbeddingOptions(9, 4).padding_idx(0)));
  {
    auto words = m.layer("words", nn::Embedding(9, 4));
    auto mix = m.layer("mix", nn::Linear(7, 5));
    m.add("several_inputs", {indices_below(9, {kN, kM}), sample({kN, 3})},
          body<2>([&](const Tensor& tokens, const Tensor& features) {
            const Tensor kept = (tokens != 0).unsqueeze(-1).to(torch::kFloat32);
            const Tensor mean = (words(tokens) * kept).sum(1) / kept.sum(1).clamp_min(1);
            const Tensor scores = mix(torch::cat({mean, features}, 1));
            return std::tuple(scores.softmax(1), scores.argmax(1), scores > 0);
          }),
          spoolgrad::OnnxOptions()
              .input_names({"tokens", "features"})
              .output_names({"chances", "label", "is_positive"}));
  }
  {
    auto embed = m.layer("embed", nn::Embedding(9, 4));
    auto head = m.layer("head", nn::Linear(nn::LinearOptions(4, 9).bias(false)));
    head->weight.set_data(embed->weight);
    m.add("tied/storage", {indices_below(9, {kN, kM})},
          body([&](const Tensor& tokens) { return head(embed(tokens).tanh()); }));
  }
  {
    auto embed = m.layer("embed", nn::Embedding(9, 4));
    m.add("tied/transposed", {indices_below(9, {kN, kM})},
          body([&](const Tensor& tokens) { return embed(tokens).matmul(embed->weight.t()); }));
  }
  {
    auto shared = m.layer("first", nn::Linear(3, 3));
    m.layer("second", shared);
    m.add("tied/module", {sample({kN, 3})},
          body([&](const Tensor& x) { return shared(shared(x).relu()); }));
  }
  {
    const Tensor token = m.net().register_parameter("token", torch::randn({1, 1, 3}));
    m.add("class_token", {sample({kN, kM, 3})}, body([&](const Tensor& x) {
            return torch::cat({token.expand({x.size(0), -1, -1}), x}, 1).slice(1, 0, -1);
          }));
  }
}

void add_writes(Models& m) {
  m.add("writes/views", {sample({kN, 4})}, body([](const Tensor& x) {
          const Tensor y = x * 2;
          const Tensor earlier = y.narrow(1, 1, 2);
          y.select(1, 1).add_(1);
          y.view({-1, 2, 2}).transpose(1, 2).select(2, 1).mul_(x.slice(1, 0, 2));
          y[0].zero_();
          return std::tuple(y, earlier);
        }));
  m.add("writes/index_put", {sample({kN, kM, 4})}, body([](const Tensor& x) {
          Tensor y = torch::zeros({x.size(0), x.size(1), 8});
          y.index_put_({"...", Slice(0, None, 2)}, x.sin());
          y.index_put_({"...", Slice(1, None, 2)}, x.cos());
          y.index_put_({Slice(), -1, 0}, 5);
          return y;
        }));
  m.add("writes/mask", {sample({kN, 4})}, body([](const Tensor& x) {
          Tensor y = x.clone();
          y.index_put_({y < 0}, 0.5);
          return y;
        }));
  m.add("writes/indices", {sample({kN, 4}), indices_below(4, {kN})},
        body<2>([](const Tensor& x, const Tensor& labels) {
          const Tensor rows = torch::arange(x.size(0));
          Tensor y = torch::zeros_like(x);
          y.index_put_({rows, labels}, x.index({rows, labels}));
          return std::tuple(y, torch::zeros_like(x).scatter_(1, labels.unsqueeze(1), 1));
        }));
  m.add("writes/empty", {sample({kN, 3})}, body([](const Tensor& x) {
          const Tensor y = torch::empty({x.size(0), 2, 3});
          for (int64_t i = 0; i < 2; ++i) y.select(1, i).copy_(x + i);
          return y;
        }));
}

void add_size_arithmetic(Models& m) {
  const auto add = [&](const char* name, Tensor (*function)(const Tensor&)) {
    m.add(spoolgrad::str("sizes/", name), {sample({kN, kM, 3})}, body(function));
  };
  add("mean_by_hand", [](const Tensor& x) { return x.sum(0) / x.size(0); });
  add("numel", [](const Tensor& x) { return x.sum() / x.numel(); });
  add("reciprocal", [](const Tensor& x) { return x * (1.0 / static_cast<double>(x.size(1))); });
  add("root", [](const Tensor& x) { return x / std::sqrt(x.size(1)); });
  add("last_step", [](const Tensor& x) { return x.select(1, x.size(1) - 1); });
  add("first_half", [](const Tensor& x) { return x.narrow(1, 0, (x.size(1) + 1) / 2); });
  add("at_most", [](const Tensor& x) { return x.narrow(1, 0, std::min<int64_t>(x.size(1), 8)); });
  add("cropped", [](const Tensor& x) {
    const Tensor recent = x.slice(1, -30);
    return recent.sum(1) / recent.size(1);
  });
  add("to_a_multiple", [](const Tensor& x) {
    return torch::constant_pad_nd(x, {0, 0, 0, (4 - x.size(1) % 4) % 4});
  });
  add("whole_blocks", [](const Tensor& x) { return x.slice(1, 0, x.size(1) / 3 * 3); });
  add("reshape", [](const Tensor& x) { return x.transpose(0, 1).reshape({x.size(1), -1}); });
  add("variance", [](const Tensor& x) { return (x - x.mean()) / x.flatten().std(); });
  add("pairs", [](const Tensor& x) {
    const Tensor rows = F::normalize(x.sum(1) + 0.1);
    return rows.mm(rows.t()) - torch::eye(x.size(0));
  });
  m.add("passes_through", {sample({kN, 3}), sample({7, 2})},
        body<2>([](const Tensor& x, const Tensor& /*unused*/) { return std::tuple(x, x); }));
}

}  // namespace

void add_dense_models(Models& models) {
  add_networks(models);
  add_writes(models);
  add_size_arithmetic(models);
}

}  // namespace onnx_cases
