// Trains a transformer to sort digits. The sequences differ in length, so a mask hides the padding.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/export.h"
#include "common/fit.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kDigits = 10;
constexpr int64_t kPadding = kDigits;  // above every digit, so sorting leaves it at the end
constexpr int64_t kWidth = 32;
constexpr int64_t kBatchSize = 64;
constexpr int64_t kTestCount = 2000;

bool mixed_precision = false;

nn::TransformerEncoder make_encoder() {
  const auto layer = nn::TransformerEncoderLayerOptions(kWidth, /*heads=*/4)
                         .dim_feedforward(4 * kWidth)
                         .dropout(0)
                         .batch_first(true);
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(layer, 2));
}

struct Sorter : nn::Module {
  /// From sequences [batch, length] to scores for the digit at each place of the sorted ones.
  Tensor forward(const Tensor& digits) {
    return head(encoder(positions(embed(digits)), Tensor(), digits == kPadding));
  }
  Tensor loss(const Tensor& digits, const Tensor& in_order) {
    return nn::functional::cross_entropy(
        forward(digits).flatten(0, 1), in_order.flatten(),
        nn::functional::CrossEntropyFuncOptions().ignore_index(kPadding));
  }

  nn::Embedding embed = register_module("embed", nn::Embedding(kDigits + 1, kWidth));
  nn::PositionalEncoding positions = register_module(
      "positions", nn::PositionalEncoding(nn::PositionalEncodingOptions(kWidth).batch_first(true)));
  nn::TransformerEncoder encoder = register_module("encoder", make_encoder());
  nn::Linear head = register_module("head", nn::Linear(kWidth, kDigits));
};

/// Sequences of four digits up to `longest`, padded to that length. No two are the same, so those
/// that are kept for the test are never met in training.
Tensor make_sequences(int64_t count, int64_t longest) {
  std::set<std::vector<int64_t>> made;
  std::vector<int64_t> all;
  while (std::ssize(made) < count) {
    const auto length = randint(4, longest + 1, {}).item<int64_t>();
    std::vector<int64_t> digits = randint(kDigits, {length}).to_vector<int64_t>();
    digits.resize(longest, kPadding);
    if (made.insert(digits).second) all.insert(all.end(), digits.begin(), digits.end());
  }
  return tensor(all).view({count, longest});
}

Tensor sorted(const Tensor& sequences) { return std::get<0>(sequences.sort(1)); }

std::string spell(const Tensor& sequence) {
  std::string text;
  for (const int64_t digit : sequence.to_vector<int64_t>()) text += "0123456789 "[digit];
  return text;
}

void report(Sorter& model, const Tensor& unseen) {
  const NoGradGuard no_grad;
  model.eval();
  const Tensor answers = model.forward(unseen).argmax(2).masked_fill(unseen == kPadding, kPadding);
  for (int64_t i = 0; i < 5; ++i) {
    std::printf("%s -> %s\n", spell(unseen[i]).c_str(), spell(answers[i]).c_str());
  }
  const Tensor right = (answers == sorted(unseen)).all(1);
  std::printf("unseen sequences exactly right: %.4f\n", right.to(kFloat64).mean().item<double>());
}

void train(const examples::Flags& flags) {
  const int64_t count = (flags.quick ? 400 : 500) * kBatchSize;
  const Tensor all = make_sequences(kTestCount + count, flags.quick ? 6 : 10).to(flags.device);
  const Tensor training = all.slice(0, kTestCount);
  const auto batches = data::batches(training, sorted(training), kBatchSize);

  Sorter model;
  model.to(flags.device);
  optim::Adam optimizer(model.parameters(), 5e-3);
  examples::fit(flags, model, optimizer, batches, [&](const Tensor& x, const Tensor& y) {
    const AutocastGuard autocast(mixed_precision ? std::optional(kBFloat16) : std::nullopt);
    return model.loss(x, y);
  });
  report(model, all.slice(0, 0, kTestCount));
  examples::export_model(flags.onnx, model,
                         OnnxOptions().input_names({"digits"}).dynamic_dims({{"batch", "length"}}),
                         all.slice(0, 0, kBatchSize));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Trains a transformer to sort sequences of up to ten digits.",
                       {.epochs = 3, .resumable = true, .exports = true}, train,
                       {{"--autocast", "Trains with bfloat16 products", &mixed_precision}});
}
