// Lesson 2: a training loop. Read docs/course/2_training.md beside it.
#include "lesson.h"

using namespace spoolgrad;
using nn::functional::cross_entropy;

void train(nn::Sequential& model, const Tensor& points, const Tensor& labels) {
  optim::Adam optimizer(model->parameters(), 0.01);  // the learning rate
  for (int epoch = 0; epoch < 30; ++epoch) {
    for (auto [batch, target] : data::batches(points, labels, 32)) {
      optimizer.zero_grad();
      Tensor loss = cross_entropy(model(batch), target);
      loss.backward();
      optimizer.step();
    }
  }
}

float accuracy(nn::Sequential& model, const Tensor& points, const Tensor& labels) {
  NoGradGuard no_grad;
  return (model(points).argmax(1) == labels).to(kFloat32).mean().item<float>();
}

int main() {
  manual_seed(0);
  set_print_options({.precision = 2});

  lesson::heading("Data and a model");
  auto [points, labels] = data::make_moons(1024);
  nn::Sequential model{nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 2)};
  SHOW(points.sizes());
  SHOW(labels.sizes());
  SHOW(model(points).sizes());

  lesson::heading("A loss for classes");
  SHOW(cross_entropy(tensor({{5.0, 0.0}}), tensor({0})));
  SHOW(cross_entropy(tensor({{0.0, 0.0}}), tensor({0})));
  SHOW(cross_entropy(tensor({{0.0, 5.0}}), tensor({0})));

  lesson::heading("Test on new data");
  auto [new_points, new_labels] = data::make_moons(1024);
  train(model, points, labels);
  SHOW(accuracy(model, new_points, new_labels) > 0.98);

  lesson::heading("Why the Tanh is there");
  nn::Sequential straight{nn::Linear(2, 16), nn::Linear(16, 2)};
  train(straight, points, labels);
  SHOW(accuracy(straight, new_points, new_labels) > 0.92);
}
