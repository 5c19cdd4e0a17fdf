#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::optim::lbfgs_tests {
namespace {

using Tensors = std::vector<Tensor>;
using Loss = Tensor (*)(const Tensor&);

Tensor rosenbrock(const Tensor& x) {
  const Tensor a = x.slice(0, 0, -1), b = x.slice(0, 1);
  return ((1 - a).square() + 100 * (b - a.square()).square()).sum();
}
Tensor bumps(const Tensor& x) {
  return ((3 * x).sin() + 0.1 * x.square()).sum() + (x[0] * x[1]).cos();
}
Tensor bowl(const Tensor& x) {
  return (x.cosh() * arange(1, 5, x.options().requires_grad(false))).sum() + x.sum().square();
}
Tensor kink(const Tensor& x) { return (x - 0.3).abs().sum() + 0.01 * x.square().sum(); }

Tensor start(Device device = kCPU) {
  return tensor({-1.2, 1.0, 0.5, -0.3}, kFloat64).to(device).requires_grad_();
}
LBFGSOptions wolfe(double rate = 1) { return LBFGSOptions(rate).line_search_fn("strong_wolfe"); }

Tensor step_on(Optimizer& optimizer, const std::function<Tensor()>& loss_now) {
  return optimizer.step([&] {
    optimizer.zero_grad();
    Tensor loss = loss_now();
    loss.backward();
    return loss;
  });
}
Tensor step_on(Optimizer& optimizer, Loss loss) {
  return step_on(optimizer, [&] { return loss(optimizer.parameters()[0]); });
}
LBFGSParamState& state_in(Optimizer& optimizer) {
  return static_cast<LBFGSParamState&>(
      *optimizer.state().at(optimizer.parameters()[0].unsafeGetTensorImpl()));
}

TEST(Lbfgs, TakesLibtorchsSteps) {
  struct Case {
    Loss loss;
    LBFGSOptions options;
    int steps;
    int64_t evaluations, iterations;
    std::vector<double> end;
  };
  using O = LBFGSOptions;
  // clang-format off
  const std::vector<Case> cases = {
    {bowl, O(0.5).max_iter(4), 2, 8, 8, {-0.0161293471012, 0.0070332897889, 0.0014588503419, 0.0016580913658}},
    {bowl, O().history_size(2).max_iter(6), 1, 6, 6, {-0.0213932117692, 0.0091245999916, 0.0091595477965, 0.0017176295496}},
    {bowl, O().max_eval(3), 2, 6, 4, {-0.0900104887266, -0.0002308267051, -0.0161113478662, 0.0556696262725}},
    {bowl, O().tolerance_grad(1e-2), 2, 9, 7, {-0.0000429148035, 0.0003648892422, 0.0000175024311, 0.000001531722}},
    {bowl, O().tolerance_change(1e-3), 2, 8, 8, {-0.0072647222315, 0.0003102194169, 0.0062828521899, 0.0024633041246}},
    {rosenbrock, wolfe(), 1, 21, 20, {-0.7756614370961, 0.6130964620975, 0.3820666608319, 0.1459744776874}},
    {rosenbrock, wolfe().history_size(3).max_iter(5), 4, 24, 18, {-0.7756147931814, 0.6130161993743, 0.3819791950399, 0.1459027426565}},
    {rosenbrock, wolfe(1e-3).max_iter(5).max_eval(100), 1, 18, 5, {-1.0268135200048, 0.8676133932518, 0.4712218805606, -0.1202950456961}},
    {rosenbrock, wolfe(50).max_iter(8).max_eval(100), 1, 27, 8, {0.7799698745218, 0.5874674159115, 0.3285961061627, 0.0772165497544}},
    {bumps, wolfe().max_iter(6), 1, 7, 4, {-0.5151979902593, 1.6317984170456, -0.5208980342044, -0.4845013314886}},
    {bumps, wolfe(20).max_iter(4).max_eval(100), 1, 13, 4, {-0.5053559132338, 1.3885844259665, -0.642134478534, -0.3161493097674}},
    {kink, wolfe().max_iter(3).max_eval(100), 1, 7, 3, {0.242440391193, 0.394740109373, 0.2273018622574, 0.2855390259036}}};
  // clang-format on
  for (const Device device : test::devices()) {
    for (size_t i = 0; i < (device.is_cpu() ? cases.size() : 1); ++i) {
      SCOPED_TRACE(i);
      const Case& each = cases[i];
      const Tensor x = start(device);
      LBFGS optimizer(Tensors{x}, each.options);
      EXPECT_CLOSE(step_on(optimizer, each.loss), each.loss(start(device)));
      for (int step = 1; step < each.steps; ++step) step_on(optimizer, each.loss);
      EXPECT_EQ(state_in(optimizer).func_evals(), each.evaluations);
      EXPECT_EQ(state_in(optimizer).n_iter(), each.iterations);
      EXPECT_TRUE(allclose(x.cpu(), tensor(each.end, kFloat64), 0, 1e-8)) << x;
    }
  }
}

TEST(Lbfgs, MovesComplexMixedStridedAndRepeatedParameters) {
  const Tensor z = zeros({2}, kComplexFloat).requires_grad_();
  const Tensor wide = zeros({3, 2}, kFloat64).t().requires_grad_();
  const Tensor lone = zeros({}).requires_grad_(), unused = ones({2}).requires_grad_();
  const Tensor goal = view_as_complex(tensor({{1.0F, -2.0F}, {0.5F, 3.0F}}));
  const Tensor grid = arange(6, kFloat64).view({2, 3});
  LBFGS optimizer(Tensors{z, wide, lone, empty({0}).requires_grad_(), unused, lone}, wolfe());
  step_on(optimizer, [&] {
    return view_as_real(z - goal).square().sum() + 3 * (wide - grid).square().sum() +
           (lone - 4).square();
  });
  EXPECT_TRUE(allclose(z, goal, 0, 1e-4));
  EXPECT_TRUE(allclose(wide, grid, 0, 1e-4));
  EXPECT_NEAR(lone.item<double>(), 4, 1e-4);
  EXPECT_CLOSE(unused, ones({2}));
}

TEST(Lbfgs, LeavesAParameterAloneOnceItIsFrozen) {
  const Tensor x = start(), y = start();
  LBFGS optimizer(Tensors{x, y}, wolfe().max_iter(3));
  const auto loss = [&] { return bowl(x + y) + bowl(x); };
  step_on(optimizer, loss);
  const Tensor frozen = y.requires_grad_(false).clone();
  const auto before = step_on(optimizer, loss).item<double>();
  EXPECT_SAME_BITS(y, frozen);
  EXPECT_LT(loss().item<double>(), before);
  for (Tensor& each : optimizer.parameters()) EXPECT_TRUE(each.is_leaf());
}

TEST(Lbfgs, AnErrorLeavesParametersAndStateAsTheyWere) {
  for (const LBFGSOptions& options : {LBFGSOptions(), wolfe()}) {
    const Tensor x = start();
    LBFGS optimizer(Tensors{x}, LBFGSOptions(options).max_iter(4).max_eval(50));
    step_on(optimizer, bowl);
    const Tensor before = x.detach().clone();
    const LBFGSParamState state = state_in(optimizer);
    int calls = 0;
    const auto throwing = [&] { return ++calls < 3 ? bowl(x) : throw std::domain_error("mine"); };
    EXPECT_THROW(step_on(optimizer, throwing), std::domain_error);
    calls = 0;
    EXPECT_ERROR(step_on(optimizer, [&] { return bowl(x) + (++calls < 3 ? 0 : NAN); }), "undone");
    EXPECT_ERROR(step_on(optimizer, [&] { return (x - x).sqrt().sum(); }), "call 1", "finite");
    EXPECT_SAME_BITS(x, before);
    EXPECT_TRUE(state_in(optimizer) == state);
  }
}

TEST(Lbfgs, TheLineSearchBacksAwayFromNan) {
  const Tensor x = tensor({5.0, 9.0}, kFloat64).requires_grad_();
  LBFGS optimizer(Tensors{x}, wolfe(100).max_iter(50).max_eval(500));
  step_on(optimizer, [&] { return (x - x.log()).sum(); });
  EXPECT_TRUE(allclose(x, ones_like(x), 0, 1e-4)) << x;
}

TEST(Lbfgs, ResumesBitForBit) {
  Tensor x = start(), y = start(), z = start();
  LBFGS first(Tensors{x}, wolfe().max_iter(4).history_size(3)), second(Tensors{y}),
      third(Tensors{z});
  const auto fresh = third.state_dict();
  step_on(first, rosenbrock);
  std::stringstream whole, alone;
  save(Checkpoint().add("x", x).add("optimizer", first), whole);
  save(first, alone);
  load(Checkpoint().add("x", y).add("optimizer", second), whole);
  load(third, alone);
  z.detach().copy_(y.detach());
  EXPECT_TRUE(second.param_groups()[0].options() == first.param_groups()[0].options());
  for (LBFGS* each : {&first, &second, &third}) step_on(*each, rosenbrock);
  EXPECT_SAME_BITS(y, x);
  EXPECT_SAME_BITS(z, x);

  third.load_state_dict(fresh);
  EXPECT_TRUE(third.state().empty());
  LBFGS shorter(Tensors{zeros({3})});
  EXPECT_ERROR(shorter.load_state_dict(first.state_dict()), "lengths", "[4]");
  EXPECT_ERROR(first.load_state_dict(Adam(Tensors{x}).state_dict()), "max_iter");
}

TEST(Lbfgs, RefusesWhatItCannotHonour) {
  const Tensor x = start(), y = start();
  LBFGS optimizer(Tensors{x});
  EXPECT_EQ(static_cast<LBFGSOptions&>(optimizer.defaults()).max_eval(), 25);
  EXPECT_ERROR(optimizer.step(nullptr), "pass a closure");
  EXPECT_ERROR(optimizer.step([] { return Tensor(); }), "one real number");
  EXPECT_ERROR(LBFGS(std::vector<OptimizerParamGroup>{Tensors{x}, Tensors{y}}),
               "2 parameter groups");
  EXPECT_ERROR(LBFGS(Tensors{}), "no parameters");
  EXPECT_ERROR(LBFGS(Tensors{x}, LBFGSOptions().line_search_fn("armijo")), "'armijo'");
  EXPECT_ERROR(LBFGS(Tensors{x}, LBFGSOptions().history_size(0)), "history_size");
  LBFGS narrow(Tensors{ones({4}, kBFloat16).requires_grad_()});
  EXPECT_ERROR(step_on(narrow, bowl), "bfloat16");
  auto replayed = capture_static([&] { return step_on(optimizer, bowl); });
  EXPECT_ERROR(replayed(), "LBFGS::step", "capture the closure");

  step_on(optimizer, bowl);
  optimizer.add_parameters({y});
  EXPECT_ERROR(step_on(optimizer, bowl), "state().clear()");
  optimizer.state().clear();
  EXPECT_NO_THROW(step_on(optimizer, bowl));
}

TEST(Lbfgs, TakesACapturedClosure) {
  const Tensor x = start(), y = start();
  LBFGS plain(Tensors{x}, wolfe()), replayed(Tensors{y}, wolfe());
  auto closure = capture_static([&] {
    replayed.zero_grad();
    Tensor loss = rosenbrock(y);
    loss.backward();
    return loss;
  });
  step_on(plain, rosenbrock);
  replayed.step(closure);
  EXPECT_SAME_BITS(y, x);
  EXPECT_GT(closure.replays(), 0);
}

}  // namespace
}  // namespace spoolgrad::optim::lbfgs_tests
