// A Gaussian process fits a noisy curve, and says how sure it is at each point.
// Its three hyperparameters are learnt by making the data as likely as possible.
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <cstdio>
#include <numbers>

#include "common/curve.h"
#include "common/training.h"

using namespace spoolgrad;

constexpr int64_t kPoints = 100;
constexpr double kRange = 6;
constexpr double kTrueNoise = 0.1;

Tensor true_curve(const Tensor& x) { return sin(2 * x) + 0.5 * cos(x); }
Tensor measure(const Tensor& x) { return true_curve(x) + kTrueNoise * randn_like(x); }

// Inputs and targets are columns.
struct GaussianProcess : nn::Module {
  // Logarithms keep them positive.
  Tensor log_length = register_parameter("log_length", zeros({}));
  Tensor log_height = register_parameter("log_height", zeros({}));
  Tensor log_noise = register_parameter("log_noise", zeros({}));

  // Nearby points have similar values.
  Tensor covariance(const Tensor& a, const Tensor& b) const {
    return exp(2 * log_height - 0.5 * ((a - b.mT()) / log_length.exp()).square());
  }

  // The lower triangular L for which L Lᵀ is the covariance of measurements at x.
  Tensor factor(const Tensor& x) const {
    return linalg_cholesky(covariance(x, x) + exp(2 * log_noise) * eye(x.size(0), x.options()));
  }

  // The negative log marginal likelihood for each point. The first term rewards a close fit, and
  // the second, half the log of a determinant, a simple model.
  Tensor loss(const Tensor& x, const Tensor& y) const {
    const Tensor lower = factor(x);
    return 0.5 * (y * cholesky_solve(y, lower)).mean() + lower.diagonal().log().mean() +
           0.5 * std::log(2 * std::numbers::pi);
  }

  // The mean and the standard deviation of a new measurement at each of `at`.
  std::tuple<Tensor, Tensor> predict(const Tensor& x, const Tensor& y, const Tensor& at) const {
    const Tensor lower = factor(x), between = covariance(x, at);
    const Tensor explained =
        linalg_solve_triangular(lower, between, /*upper=*/false).square().sum(0);
    const Tensor variance = exp(2 * log_height) + exp(2 * log_noise) - explained;
    return {between.mT().matmul(cholesky_solve(y, lower)), variance.sqrt().unsqueeze(1)};
  }
};

void train(const examples::Flags& flags) {
  // Covariance matrices are nearly singular, so use float64.
  const auto options = TensorOptions(kFloat64).device(flags.device);
  const Tensor x = kRange * rand({kPoints, 1}, options), y = measure(x);
  GaussianProcess model;
  model.to(flags.device, kFloat64);

  optim::Adam optimizer(model.parameters(), optim::AdamOptions(0.1));
  examples::Curve curve(flags.log_dir);
  for (int step = 0; step < (flags.quick ? 80 : 200); ++step) {
    const Tensor loss = model.loss(x, y);
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    curve.add(loss.item<double>());
  }
  curve.finish();

  const NoGradGuard no_grad;
  const auto noise = model.log_noise.exp().item<double>();
  std::printf("length %.2f  height %.2f  noise %.3f (truly %.3f)\n",
              model.log_length.exp().item<double>(), model.log_height.exp().item<double>(), noise,
              kTrueNoise);

  // The error bars grow beyond the data, which ends at kRange.
  const Tensor shown = arange(1, kRange + 4, options).unsqueeze(1);
  const auto [means, deviations] = model.predict(x, y, shown);
  for (int64_t i = 0; i < shown.size(0); ++i) {
    std::printf("x = %.0f: %5.2f +- %.2f  (truly %5.2f)\n", shown[i].item<double>(),
                means[i].item<double>(), 2 * deviations[i].item<double>(),
                true_curve(shown[i]).item<double>());
  }

  // Two standard deviations should cover 95% of new measurements.
  const Tensor unseen = linspace(0, kRange, 1000, options).unsqueeze(1);
  const auto [mean, deviation] = model.predict(x, y, unseen);
  const auto error = (mean - true_curve(unseen)).square().mean().sqrt().item<double>();
  const auto covered =
      ((measure(unseen) - mean).abs() < 2 * deviation).mean(kFloat64).item<double>();
  std::printf("error against the true curve: %.3f\nwithin the error bars: %.3f\n", error, covered);
  SPOOLGRAD_CHECK(error < kTrueNoise, "the fit is no better than one measurement");
  SPOOLGRAD_CHECK(covered > 0.85 && noise < 1.5 * kTrueNoise, "the error bars are wrong");
}

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Fits a Gaussian process to a noisy curve.", {.epochs = 0},
                       train);
}
