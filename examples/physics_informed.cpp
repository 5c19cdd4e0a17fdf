// A network that solves a differential equation with no data: the loss is the equation itself.
// A damped spring obeys u'' + 2 d u' + w^2 u = 0, with u(0) = 1 and u'(0) = 0.
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <cstdio>

#include "common/curve.h"
#include "common/export.h"
#include "common/training.h"

using namespace spoolgrad;

constexpr double kDamping = 0.5;
constexpr double kFrequency = 3;
constexpr double kDuration = 2;
constexpr double kTolerance = 0.01;

Tensor exact_solution(const Tensor& t) {
  const double w = std::sqrt(kFrequency * kFrequency - kDamping * kDamping);
  return exp(-kDamping * t) * (cos(w * t) + kDamping / w * sin(w * t));
}

// Each row of u depends on its own row of t alone, so the gradient of the sum holds every du/dt.
// create_graph records the backward pass, which lets us differentiate its result again.
Tensor derivative(const Tensor& u, const Tensor& t) {
  return autograd::grad({u.sum()}, {t}, {}, /*retain_graph=*/true, /*create_graph=*/true)[0];
}

void train(const examples::Flags& flags) {
  const int steps = flags.quick ? 200 : 1000;
  nn::Sequential network(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                         nn::Linear(32, 1));
  network->to(flags.device);
  // This form meets both starting conditions, whatever the network says.
  const auto solution = [&](const Tensor& t) { return 1 + t * t * network->forward(t); };

  const Tensor t = linspace(0, kDuration, 64, flags.device).unsqueeze(1).requires_grad_();
  const auto residual_loss = [&] {
    const Tensor u = solution(t);
    const Tensor speed = derivative(u, t);
    const Tensor residual =
        derivative(speed, t) + 2 * kDamping * speed + kFrequency * kFrequency * u;
    return residual.square().mean();
  };
  // An optimizer's step() calls this for the loss and its gradients: Adam once, L-BFGS many times.
  const auto closure = [&] {
    network->zero_grad();
    Tensor loss = residual_loss();
    loss.backward();
    return loss;
  };
  const auto report = [&](const char* optimizer) {
    const auto loss = residual_loss().item<double>();
    const NoGradGuard no_grad;
    const Tensor unseen = linspace(0, kDuration, 1000, flags.device).unsqueeze(1);
    const auto error = (solution(unseen) - exact_solution(unseen)).abs().max().item<double>();
    std::printf("after %-6s  loss %.2e  largest error against the exact solution %.2e\n", optimizer,
                loss, error);
    return error;
  };

  optim::Adam adam(network->parameters(), 0.01);
  optim::ExponentialLR schedule(adam, std::pow(0.03, 1.0 / steps));
  examples::Curve curve(flags.log_dir);
  for (int step = 0; step < steps; ++step) {
    const auto loss = adam.step(closure).item<double>();
    schedule.step();
    curve.add(loss);
    if (step % 250 == 0) std::printf("step %4d  loss %.6f\n", step, loss);
  }
  curve.finish();
  report("Adam");

  // Adam finds the valley, and then crawls along it. L-BFGS learns the valley's curvature.
  optim::LBFGS lbfgs(
      network->parameters(),
      optim::LBFGSOptions().max_iter(flags.quick ? 20 : 500).line_search_fn("strong_wolfe"));
  lbfgs.step(closure);
  const double error = report("L-BFGS");
  SPOOLGRAD_CHECK(flags.quick || error < kTolerance, "the error is above ", kTolerance);
  // The file holds the network alone: the solution is 1 + t * t * output.
  examples::export_model(flags.onnx, *network, OnnxOptions().input_names({"t"}), t.detach());
}

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Trains a network to solve a damped spring's equation.",
                       {.epochs = 0, .exports = true}, train);
}
