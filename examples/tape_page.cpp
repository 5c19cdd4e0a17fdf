// Draws the tape of a two-layer transformer. Open tape.html in a browser and press the arrow keys,
// or run: dot -Tsvg tape.dot -o tape.svg

#include <spoolgrad/spoolgrad.h>

#include <iostream>

using namespace spoolgrad;

namespace {

constexpr int64_t kWords = 10;
constexpr int64_t kWidth = 16;

nn::TransformerEncoder make_encoder() {
  const auto layer = nn::TransformerEncoderLayerOptions(kWidth, /*heads=*/2)
                         .dim_feedforward(2 * kWidth)
                         .dropout(0)
                         .batch_first(true);
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(layer, 2));
}

struct Model : nn::Module {
  Tensor forward(const Tensor& words) { return head(encoder(embed(words))); }

  nn::Embedding embed = register_module("embed", nn::Embedding(kWords, kWidth));
  nn::TransformerEncoder encoder = register_module("encoder", make_encoder());
  nn::Linear head = register_module("head", nn::Linear(kWidth, kWords));
};

}  // namespace

int main() try {
  manual_seed(0);
  Model model;
  const Tensor words = randint(kWords, {2, 6});

  // Without this guard, the page has only small values, and those that derivatives need.
  const autograd::KeepValuesGuard keep_values;
  const Tensor scores = model.forward(words).flatten(0, 1);
  const Tensor loss = nn::functional::cross_entropy(scores, words.flatten());
  loss.set_name("loss");

  const autograd::Tape tape = autograd::tape_of(loss);
  tape.write_html("tape.html");
  tape.write_dot("tape.dot");
  std::cout << "wrote " << tape.size() << " entries to tape.html and tape.dot\n";
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
