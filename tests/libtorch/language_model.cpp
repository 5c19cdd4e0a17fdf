// A character-level LSTM with tied weights, trained by truncated backpropagation through time.
#include <torch/torch.h>

#include <iostream>
#include <map>
#include <string>
#include <tuple>
#include <vector>

using State = std::tuple<torch::Tensor, torch::Tensor>;
using torch::indexing::None;
using torch::indexing::Slice;

struct LanguageModelImpl : torch::nn::Module {
  LanguageModelImpl(int64_t letters, int64_t width)
      : embedding(letters, width),
        lstm(torch::nn::LSTMOptions(width, width).num_layers(2).dropout(0.1).batch_first(true)),
        drop(0.1) {
    register_module("embedding", embedding);
    register_module("lstm", lstm);
    register_module("drop", drop);
    bias = register_parameter("bias", torch::zeros(letters));
    embedding->weight.data().uniform_(-0.5, 0.5);
    for (auto& parameter : lstm->named_parameters()) {
      if (parameter.key().find("bias") != std::string::npos) torch::nn::init::zeros_(*parameter);
    }
  }

  State blank_state(int64_t batch) const {
    auto zeros = bias.new_zeros({2, batch, embedding->options.embedding_dim()});
    return std::make_tuple(zeros, zeros.clone());
  }

  std::tuple<torch::Tensor, State> forward(const torch::Tensor& letters, State state) {
    torch::Tensor output;
    lstm->flatten_parameters();
    std::tie(output, state) = lstm->forward(drop(embedding(letters)), state);
    return {torch::nn::functional::linear(output, embedding->weight, bias), state};
  }

  torch::nn::Embedding embedding;
  torch::nn::LSTM lstm;
  torch::nn::Dropout drop;
  torch::Tensor bias;
};
TORCH_MODULE(LanguageModel);

int main() {
  torch::manual_seed(4);
  std::string text;
  for (int i = 0; i < 24; ++i) text += "the_tape_runs_back_";
  std::map<char, int64_t> ids;
  std::string alphabet;
  std::vector<int64_t> encoded;
  for (char letter : text) {
    if (ids.emplace(letter, ids.size()).second) alphabet += letter;
    encoded.push_back(ids[letter]);
  }
  const int64_t letters = ids.size(), batch = 5, window = 15;
  auto all = torch::from_blob(encoded.data(), {static_cast<int64_t>(encoded.size())},
                              torch::TensorOptions().dtype(torch::kInt64))
                 .clone();
  auto streams = all.narrow(0, 0, all.size(0) / batch * batch).view({batch, -1});
  std::cout << "streams " << streams.sizes() << " commonest "
            << alphabet[torch::bincount(all).argmax().item<int>()] << std::endl;

  LanguageModel model(letters, 24);
  torch::optim::Adam optimizer(model->parameters(), 0.02);
  torch::nn::CrossEntropyLoss criterion;
  for (int epoch = 1; epoch <= 8; ++epoch) {
    auto state = model->blank_state(batch);
    std::vector<torch::Tensor> losses;
    double norm = 0;
    for (int64_t start = 0; start + window < streams.size(1); start += window) {
      auto inputs = streams.index({Slice(), Slice(start, start + window)});
      auto targets = streams.slice(1, start + 1, start + window + 1).reshape(-1);
      torch::Tensor logits;
      std::tie(logits, state) = model->forward(inputs, state);
      std::get<0>(state) = std::get<0>(state).detach();
      std::get<1>(state) = std::get<1>(state).detach();
      auto loss = criterion(logits.view({-1, letters}), targets);
      optimizer.zero_grad();
      loss.backward();
      norm = torch::nn::utils::clip_grad_norm_(model->parameters(), 0.5);
      optimizer.step();
      losses.push_back(loss.detach());
    }
    std::cout << "epoch " << epoch << " perplexity "
              << torch::stack(losses).mean().exp().item<float>() << " gradient " << norm
              << std::endl;
  }

  torch::NoGradGuard no_grad;
  model->eval();
  auto state = model->blank_state(1);
  auto letter = torch::full({1, 1}, ids['t'], torch::kLong);
  std::string sample = "t";
  for (int i = 0; i < 37; ++i) {
    auto result = model(letter, state);
    state = std::get<1>(result);
    auto [best, places] = std::get<0>(result).index({0, -1}).div(0.5).topk(3);
    letter = places.gather(0, torch::multinomial(best.softmax(-1), 1)).index({None});
    sample += alphabet[letter.item().toLong()];
  }
  std::cout << "sample " << sample << std::endl;
}
