// Trains a causal transformer to predict the next character of a text, and lets it write.

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/export.h"
#include "common/files.h"
#include "common/fit.h"
#include "common/text.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kContext = 64;
constexpr int64_t kWidth = 64;
constexpr int64_t kBatchSize = 16;
constexpr int64_t kHeldOutShare = 10;  // one part in this many
constexpr size_t kQuickCharacters = 24'000;

std::string text_path;

nn::TransformerEncoder make_encoder() {
  const auto layer = nn::TransformerEncoderLayerOptions(kWidth, /*heads=*/4)
                         .dim_feedforward(4 * kWidth)
                         .dropout(0)
                         .batch_first(true)
                         .norm_first(true);
  const nn::AnyModule norm(nn::LayerNorm(nn::LayerNormOptions({kWidth})));
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(layer, 2).norm(norm));
}

struct LanguageModel : nn::Module {
  explicit LanguageModel(int64_t characters)
      : embed(register_module("embed", nn::Embedding(characters, kWidth))),
        head(register_module("head", nn::Linear(kWidth, characters))) {}

  /// From characters [batch, length] to scores for the one after each: [batch, length, characters].
  Tensor forward(const Tensor& tokens) {
    return head(encoder(positions(embed(tokens)), Tensor(), Tensor(), /*is_causal=*/true));
  }
  Tensor loss(const Tensor& tokens, const Tensor& next) {
    return nn::functional::cross_entropy(forward(tokens).flatten(0, 1), next.flatten());
  }

  nn::Embedding embed;
  nn::PositionalEncoding positions = register_module(
      "positions", nn::PositionalEncoding(nn::PositionalEncodingOptions(kWidth).batch_first(true)));
  nn::TransformerEncoder encoder = register_module("encoder", make_encoder());
  nn::Linear head;
};

/// Pieces of the text that start `step` apart, and the same pieces one character on.
data::Example<> windows(const Tensor& tokens, int64_t step) {
  const Tensor all = tokens.unfold(0, kContext + 1, step);
  return {all.narrow(1, 0, kContext).contiguous(), all.narrow(1, 1, kContext).contiguous()};
}

/// The loss of guessing from the last character alone. A pair that it has not met gets a chance
/// from how common its second character is.
double bigram_loss(const Tensor& training, const data::Example<>& test, int64_t characters) {
  const std::vector<int64_t> seen = training.to_vector<int64_t>();
  std::vector<double> singles(characters, 1);
  std::map<std::pair<int64_t, int64_t>, double> pairs;
  for (size_t i = 0; i + 1 < seen.size(); ++i) {
    ++singles[seen[i]];
    ++pairs[{seen[i], seen[i + 1]}];
  }
  const std::vector<int64_t> last = test.data.to_vector<int64_t>();
  const std::vector<int64_t> next = test.target.to_vector<int64_t>();
  double sum = 0;
  for (size_t i = 0; i < last.size(); ++i) {
    const double common = singles[next[i]] / (seen.size() - 1 + characters);
    sum -= std::log((pairs[{last[i], next[i]}] + common) / singles[last[i]]);
  }
  return sum / last.size();
}

double model_loss(LanguageModel& model, const data::Example<>& test) {
  double sum = 0;
  for (auto [x, y] : data::batches(test.data, test.target, kBatchSize)) {
    sum += model.loss(x, y).item<double>() * x.size(0);
  }
  return sum / test.data.size(0);
}

/// Draws the characters that follow `prompt`, one at a time.
std::vector<int64_t> sample(LanguageModel& model, Tensor prompt, int64_t count) {
  constexpr double kTemperature = 0.8;
  std::vector<int64_t> drawn;
  for (int64_t i = 0; i < count; ++i) {
    const Tensor scores = model.forward(prompt.unsqueeze(0))[0][-1];
    const Tensor next = (scores / kTemperature).softmax(0).multinomial(1);
    prompt = cat({prompt.slice(0, 1), next});
    drawn.push_back(next.item<int64_t>());
  }
  return drawn;
}

examples::Text load_text(bool quick) {
  const bool is_own = text_path.empty();
  examples::Text text(is_own ? examples::make_stories(200'000) : examples::read_file(text_path),
                      text_path);
  constexpr size_t kLeast = kHeldOutShare * (kContext + 1);
  SPOOLGRAD_CHECK(text.tokens.size() >= kLeast, text_path, " has ", text.tokens.size(),
                  " characters, too few to learn from and to test on; give at least ", kLeast);
  if (quick) text.tokens.resize(std::min(text.tokens.size(), kQuickCharacters));
  return text;
}

void train(const examples::Flags& flags) {
  const examples::Text text = load_text(flags.quick);
  const auto characters = std::ssize(text.alphabet);
  const Tensor tokens = tensor(text.tokens).to(flags.device);
  const int64_t split = tokens.numel() - tokens.numel() / kHeldOutShare;
  const Tensor training = tokens.slice(0, 0, split);
  // The windows of a short text overlap, so that an epoch still has enough steps.
  const auto [inputs, targets] =
      windows(training, std::clamp(split / 3000, kContext / 4, kContext));
  const auto batches = data::batches(inputs, targets, kBatchSize);

  LanguageModel model(characters);
  model.to(flags.device);
  optim::AdamW optimizer(model.parameters(), optim::AdamWOptions(5e-3));
  examples::fit(flags, model, optimizer, batches,
                [&](const Tensor& x, const Tensor& y) { return model.loss(x, y); });

  model.eval();
  const NoGradGuard no_grad;
  const data::Example<> test = windows(tokens.slice(0, split), kContext);
  const std::vector<int64_t> written = sample(model, test.data[0], flags.quick ? 100 : 400);
  std::printf("\n...%s...\n\n", text.spell(written).c_str());

  const double loss = model_loss(model, test);
  const double baseline = bigram_loss(training, test, characters);
  std::printf("held-out loss: %.4f, which %s a bigram model's %.4f\n", loss,
              loss < baseline ? "beats" : "does not beat", baseline);
  examples::export_model(flags.onnx, model,
                         OnnxOptions().input_names({"tokens"}).dynamic_dims({{"batch", "length"}}),
                         test.data.slice(0, 0, kBatchSize));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv, "Trains a transformer to continue a text, character by character.",
      {.epochs = 4, .resumable = true, .exports = true}, train,
      {{"--text", "A UTF-8 file; without one, stories from a small grammar", &text_path}});
}
