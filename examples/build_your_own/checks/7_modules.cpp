#include "../engine/7_modules.h"

#include <set>

#include "gradients.h"

namespace mini::checks {
namespace {

void check_linear() {
  part("Linear");
  const int inputs = whole(20, 200), outputs = whole(5, 9);
  const Linear layer(inputs, outputs);
  require(layer.weight && layer.bias && layer.weight->inputs.empty() && layer.bias->inputs.empty(),
          "The weight and the bias should be leaves.");
  require(layer.weight->value.shape == Shape{inputs, outputs},
          "The weight should be [inputs, outputs].");
  require_same("A new bias", layer.bias->value, zeros({outputs}));
  const std::vector<float> weights = values(layer.weight->value);
  const auto [low, high] = std::minmax_element(weights.begin(), weights.end());
  require_near("The range of the weights, over 2 sqrt(6 / inputs),",
               (*high - *low) / (2 * std::sqrt(6.0 / inputs)), 1,
               "Draw them with uniform. Is 6 / inputs a division of whole numbers?", 0.1);
  layer.bias->value = strided({outputs});
  const Tensor x = leaf(strided({3, inputs}));
  require_same("The result", layer(x)->value,
               product(x->value, layer.weight->value) + layer.bias->value);
}

void check_mlp() {
  part("Mlp");
  const Mlp model({3, whole(4, 6), whole(4, 6), 2});
  const Tensor y = model(leaf(strided({5, 3})));
  std::string operations;
  for (const Tensor& entry : tape_of(y))
    operations += entry->inputs.empty() ? "" : ' ' + entry->operation;
  const std::string wanted = " matmul add relu matmul add relu matmul add";
  require(operations == wanted, "Three layers should record", wanted, "\nbut they record",
          operations);
  const std::vector<Tensor> listed = model.parameters();
  std::set<Tensor> all;
  for (const Linear& layer : model.layers) all.insert({layer.weight, layer.bias});
  require(listed.size() == all.size() && std::set(listed.begin(), listed.end()) == all,
          "parameters() should list each weight and each bias once: the entries themselves, and no "
          "copies.");
}

void check_sgd() {
  part("sgd_step");
  const Tensor moving = leaf(contiguous(strided({2, 3}))), resting = leaf(strided({2}));
  const auto rate = static_cast<float>(real(0.1, 0.9));
  const Array gradient = strided({2, 3}), wanted = moving->value - scalar(rate) * gradient,
              still = contiguous(resting->value);
  moving->grad = gradient;
  sgd_step({resting, moving}, rate);
  require_same("The parameter", moving->value, wanted,
               "Give the entry a new value. A new entry would be unknown to the model.");
  require_same("A parameter with no grad", resting->value, still);
  require(!moving->grad,
          "The grad should be empty after the step, or the next backward adds to it.");
}

void check_training() {
  part("train_epoch");
  // The class is the quadrant's colour on a chessboard, which no straight line separates.
  const int rows = 10 * whole(20, 25) + 3;
  const Array points = strided({rows, 2}, -1, 1);
  std::vector<int> labels(rows);
  for (int i = 0; i < rows; ++i)
    labels[i] = element(points, {i, 0}) * element(points, {i, 1}) > 0 ? 1 : 0;
  const Mlp model({2, 32, 2});
  const auto loss_of = [&](int start, int stop) {
    return cross_entropy(model(leaf(slice(points, 0, start, stop))),
                         {labels.begin() + start, labels.begin() + stop})
        ->value.at({});
  };
  require_near(
      "At a rate of 0, with one whole batch and one of 3 rows, the result",
      train_epoch(model, points, labels, rows - 3, 0),
      (loss_of(0, rows - 3) + loss_of(rows - 3, rows)) / 2,
      "It is the mean of the steps' losses, and the last batch counts although it is smaller.");
  part("train_epoch, with a batch that is not full");
  const Tensor bias = model.layers.back().bias;
  const Array few = slice(points, 0, 0, 3), before = bias->value;
  const std::vector<int> first_labels(labels.begin(), labels.begin() + 3);
  backward(cross_entropy(model(leaf(few)), first_labels));
  const Array wanted = before - scalar(0.5F) * grad_of(bias);
  for (const Tensor& parameter : model.parameters()) parameter->grad.reset();
  train_epoch(model, few, first_labels, 10, 0.5F);
  require_same("After one step, the last bias", bias->value, wanted,
               "The last batch, too, gets a backward and a step at the given rate.");

  part("30 epochs");
  for (int epoch = 0; epoch < 30; ++epoch) train_epoch(model, points, labels, 10, 0.2F);
  require(loss_of(0, rows) < 0.25, "After 30 epochs on an easy problem, the loss is still ",
          loss_of(0, rows), ".\nDoes every batch get its own labels, a backward and a step?");
}

const Check kModules(7, [] {
  check_linear();
  check_mlp();
  check_sgd();
  check_training();
});

}  // namespace
}  // namespace mini::checks
