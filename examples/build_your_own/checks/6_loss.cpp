#include "../engine/6_loss.h"

#include "gradients.h"

namespace mini::checks {
namespace {

// A double reaches e^700, which is enough for the differences here.
double exact_log_softmax(const Array& scores, const Shape& at) {
  double total = 0;
  for (int j = 0; j < scores.shape[1]; ++j)
    total += std::exp(double{element(scores, {at[0], j})} - element(scores, at));
  return -std::log(total);
}

void check_scores(const std::string& kind, const Array& scores, const std::string& hint) {
  const int rows = scores.shape[0];
  part("log_softmax of " + kind);
  const std::vector<float> before = scores.storage->numbers;
  require_array(
      "log_softmax", log_softmax(scores), scores.shape,
      [&](const Shape& at) { return exact_log_softmax(scores, at); }, hint);

  part("cross_entropy of " + kind);
  std::vector<int> labels;
  double mean = 0;
  for (int i = 0; i < rows; ++i) {
    labels.push_back(whole(0, scores.shape[1] - 1));
    mean -= exact_log_softmax(scores, {i, labels[i]}) / rows;
  }
  Tensor x = leaf(scores);
  const Tensor loss = cross_entropy(x, labels);
  require_one_entry(loss, "cross_entropy", {x});
  require_array(
      "The loss", loss->value, {}, [&](const Shape&) { return mean; },
      "It is the mean over the rows.");
  const auto grad = static_cast<float>(real(2, 3));
  backward(loss, scalar(grad));
  backward(loss, scalar(grad));
  const auto wanted = [&](const Shape& at) {
    return 2 * grad * (std::exp(exact_log_softmax(scores, at)) - (labels[at[0]] == at[1] ? 1 : 0)) /
           rows;
  };
  require_array(text("After two calls of backward with a grad of ", grad, ", the gradient"),
                grad_of(x), scores.shape, wanted,
                "Multiply by grad, divide by the number of rows, and do not write to what the "
                "derivative has captured.");
  require(scores.storage->numbers == before,
          "The scores were overwritten. A copy of an Array shares its storage.");
  require_own_copies(loss, [&] {
    x = leaf(-scores);
    for (int& label : labels) label = (label + 1) % scores.shape[1];
  });
}

void check_loss() {
  const Shape shape{whole(3, 4), whole(5, 7)};
  check_scores("small scores", strided(shape), "Each row is normalised by itself.");
  check_scores("large scores", strided(shape, 20000, 20005),
               "exp overflows unless you subtract the largest score m. If only the last digits are "
               "wrong, compute (s - m) - log(sum), and not s - (m + log(sum)), where m swallows "
               "digits of the logarithm.");
  const Array uneven = strided(shape);
  for (const Shape& at : indices_of(shape)) element(uneven, at) -= 2000.0F * at[0];
  check_scores("rows at very different levels", uneven,
               "Each row needs its own largest score, which may be negative.");
  check_scores("scores that are far apart", strided(shape, -300, 300),
               "exp gives 0 here, and log cannot undo that. Write log(exp(x)) as x.");
}

const Check kLoss(6, check_loss);

}  // namespace
}  // namespace mini::checks
