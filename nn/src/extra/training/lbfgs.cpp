#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/extra/lbfgs.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "autograd/src/engine/mistakes.h"
#include "core/src/observer.h"
#include "nn/src/extra/training/flat_parameters.h"
#include "nn/src/extra/training/line_search.h"
#include "nn/src/optim/empty_step.h"
#include "nn/src/optim/option_tools.h"

namespace spoolgrad::optim {
namespace {

using detail::FlatParameters;
using detail::LinePoint;

constexpr const char* kLbfgsStep = "LBFGS::step";
/// A move with less curvature would make the estimate of the Hessian indefinite, or nearly so.
constexpr double kLeastCurvature = 1e-10;
/// A line search tells no points apart whose parameters are closer than this.
constexpr double kSearchResolution = 1e-9;

int64_t max_evaluations(const LBFGSOptions& options) {
  const int64_t moves = std::min(options.max_iter(), INT64_MAX / 2);
  return options.max_eval().value_or(moves + moves / 4);
}

double largest_of(const Tensor& x) { return x.numel() > 0 ? x.abs().max().item<double>() : 0; }

/// One call of step(). It has a copy of the state, and writes to none of the state's tensors.
class LbfgsStep {
 public:
  LbfgsStep(const FlatParameters& parameters, LBFGSOptions options, LBFGSParamState& state,
            const Optimizer::LossClosure& closure)
      : parameters_(parameters), options_(std::move(options)), state_(state), closure_(closure) {}

  /// Returns the first loss.
  Tensor run() {
    Tensor first_loss = call_closure();
    loss_ = first_loss.item<double>();
    gradient_ = parameters_.gradient();
    if (has_converged()) return first_loss;

    for (int64_t moves = 1;; ++moves) {
      choose_direction();
      const auto slope = gradient_.dot(state_.d()).item<double>();
      SPOOLGRAD_REQUIRE(std::isfinite(slope), kLbfgsStep, "the slope along the next move is ",
                        slope, ", so the step was undone; scale the loss down, or use float64");
      if (slope > -options_.tolerance_change()) break;

      const bool is_last = moves == options_.max_iter();
      if (options_.line_search_fn()) {
        search(slope);
      } else {
        parameters_.move(state_.t(), state_.d());
        if (is_last) break;  // The next step evaluates this point anyway.
        loss_ = call_closure().item<double>();
        gradient_ = parameters_.gradient();
      }
      if (has_converged() || is_last || calls_ >= max_evaluations(options_) || has_stalled()) break;
    }
    return first_loss;
  }

 private:
  Tensor call_closure() {
    const AutoGradMode recording(true);
    Tensor loss = closure_();
    SPOOLGRAD_REQUIRE(loss.defined() && loss.numel() == 1 && !loss.is_complex(), kLbfgsStep,
                      "the closure must return the loss as one real number, but it returned ",
                      loss.defined() ? str(loss.sizes(), " of ", loss.dtype()) : "nothing");
    ++calls_;
    ++state_.func_evals();
    return loss;
  }

  bool has_converged() const {
    const double steepest = largest_of(gradient_);
    SPOOLGRAD_REQUIRE(std::isfinite(loss_) && std::isfinite(steepest), kLbfgsStep, "in call ",
                      calls_, " of the closure the loss is ", loss_, " and the largest gradient ",
                      steepest, ", so the step was undone; ",
                      calls_ == 1 ? "start where both are finite"
                                  : "set line_search_fn(\"strong_wolfe\"), or lower lr");
    return steepest <= options_.tolerance_grad();
  }

  bool has_stalled() const {
    return largest_of(state_.d()) * state_.t() <= options_.tolerance_change() ||
           std::abs(loss_ - state_.prev_loss()) < options_.tolerance_change();
  }

  void choose_direction() {
    if (state_.n_iter()++ == 0) {
      state_.old_dirs({}).old_stps({}).ro({}).H_diag(ones({}, parameters_.options()));
      // With no curvature to go by, the first move is a short one.
      state_.d(-gradient_).t(options_.lr() / std::max(1.0, gradient_.abs().sum().item<double>()));
    } else {
      remember_last_move();
      state_.d(times_inverse_hessian(-gradient_)).t(options_.lr());
    }
    state_.prev_flat_grad(gradient_).prev_loss(loss_);
  }

  void remember_last_move() {
    const Tensor change = gradient_ - state_.prev_flat_grad();
    const Tensor move = state_.d() * state_.t();
    const Tensor curvature = change.dot(move);
    if (curvature.item<double>() > kLeastCurvature) {
      state_.old_dirs().push_back(change);
      state_.old_stps().push_back(move);
      state_.ro().push_back(curvature.reciprocal());
      state_.H_diag(curvature / change.dot(change));
    }
    while (std::ssize(state_.ro()) > options_.history_size()) {
      for (auto* list : {&state_.old_dirs(), &state_.old_stps(), &state_.ro()}) list->pop_front();
    }
  }

  /// The two-loop recursion, in place. Its numbers stay tensors, so a GPU is not waited for.
  Tensor times_inverse_hessian(Tensor x) {
    const std::deque<Tensor>&changes = state_.old_dirs(), &moves = state_.old_stps();
    std::vector<Tensor>& shares = state_.al().emplace(moves.size());
    for (size_t i = moves.size(); i-- > 0;) {
      shares[i] = moves[i].dot(x) * state_.ro()[i];
      x.addcmul_(changes[i], shares[i], -1);
    }
    x.mul_(state_.H_diag());
    for (size_t i = 0; i < moves.size(); ++i) {
      x.addcmul_(moves[i], shares[i] - changes[i].dot(x) * state_.ro()[i]);
    }
    return x;
  }

  void search(double slope) {
    const Tensor& direction = state_.d();
    const std::vector<Tensor> origin = parameters_.copy_values();
    bool any_was_finite = false;
    const auto evaluate = [&](double distance) {
      parameters_.move(distance, direction);
      const auto loss = call_closure().item<double>();
      const Tensor gradient = parameters_.gradient();
      parameters_.restore(origin);
      LinePoint point{distance, loss, gradient.dot(direction).item<double>(), gradient};
      any_was_finite |= point.is_finite();
      return point;
    };
    const LinePoint found =
        detail::strong_wolfe_search(evaluate, {0, loss_, slope, gradient_}, state_.t(),
                                    kSearchResolution / largest_of(direction));
    SPOOLGRAD_REQUIRE(any_was_finite, kLbfgsStep, "the line search found no point with a finite ",
                      "loss and gradient, so the step was undone; keep the loss finite around the ",
                      "parameters");
    parameters_.move(found.distance, direction);
    state_.t(found.distance);
    loss_ = found.loss;
    gradient_ = found.gradient;
  }

  const FlatParameters& parameters_;
  const LBFGSOptions options_;
  LBFGSParamState& state_;
  const Optimizer::LossClosure& closure_;
  int64_t calls_ = 0;
  /// At the present parameters.
  double loss_ = 0;
  Tensor gradient_;
};

/// The program may have written the state, or converted or resized the parameters.
void fit_state(LBFGSParamState& state, const FlatParameters& parameters) {
  if (state.n_iter() == 0) return;
  const auto fit = [&](Tensor& part, int64_t count) {
    SPOOLGRAD_REQUIRE(part.defined() && part.numel() == count, kLbfgsStep,
                      "the state does not fit parameters of ", parameters.length(),
                      " numbers; call state().clear() after changing them");
    part = part.to(parameters.options());
  };
  SPOOLGRAD_REQUIRE(
      state.old_dirs().size() == state.ro().size() && state.old_stps().size() == state.ro().size(),
      kLbfgsStep, "old_dirs, old_stps and ro must be equally long, but they have ",
      state.old_dirs().size(), ", ", state.old_stps().size(), " and ", state.ro().size(), " items");
  fit(state.d(), parameters.length());
  fit(state.prev_flat_grad(), parameters.length());
  fit(state.H_diag(), 1);
  for (size_t i = 0; i < state.ro().size(); ++i) {
    fit(state.old_dirs()[i], parameters.length());
    fit(state.old_stps()[i], parameters.length());
    fit(state.ro()[i], 1);
  }
}

}  // namespace

LBFGS::LBFGS(std::vector<Tensor> params, const LBFGSOptions& defaults)
    : LBFGS({OptimizerParamGroup(std::move(params))}, defaults) {}

LBFGS::LBFGS(const std::vector<OptimizerParamGroup>& groups, const LBFGSOptions& defaults)
    : Optimizer(groups, defaults.clone()) {
  checked_options("LBFGS");
  for (OptimizerOptions* each : {defaults_.get(), &param_groups_[0].options()}) {
    auto& options = static_cast<LBFGSOptions&>(*each);
    options.max_eval(max_evaluations(options));
  }
}

Tensor LBFGS::step(LossClosure closure) {
  SPOOLGRAD_REQUIRE(closure, kLbfgsStep, "it evaluates the loss several times, so pass a closure ",
                    "that calls zero_grad(), computes the loss, calls backward() and returns it");
  SPOOLGRAD_REQUIRE(!detail::any_observer(&detail::Observer::replays_kernels), kLbfgsStep,
                    "its course depends on the values of the loss, which capture_static cannot ",
                    "replay; capture the closure instead of the step");
  const LBFGSOptions& options = checked_options(kLbfgsStep);
  const NoGradGuard no_grad;
  const FlatParameters parameters(kLbfgsStep, param_groups_);
  const LBFGSParamState* kept = find_state(kLbfgsStep);
  LBFGSParamState state = kept != nullptr ? *kept : LBFGSParamState();
  fit_state(state, parameters);

  const std::vector<Tensor> before = parameters.copy_values();
  try {
    Tensor loss = LbfgsStep(parameters, options, state, closure).run();
    if (kept == nullptr) detail::warn_of_empty_step(param_groups_);
    store_state(std::move(state));
    detail::note_optimizer_step();
    return loss;
  } catch (...) {
    parameters.restore(before);
    throw;
  }
}

const LBFGSOptions& LBFGS::checked_options(const char* operation) const {
  SPOOLGRAD_REQUIRE(param_groups_.size() == 1, operation, "all parameters move together, but ",
                    "there are ", param_groups_.size(), " parameter groups; put them in one");
  SPOOLGRAD_REQUIRE(!param_groups_[0].params().empty(), operation, "there are no parameters");
  param_groups_[0].options().check();
  return detail::options_as<LBFGSOptions>(param_groups_[0].options());
}

LBFGSParamState* LBFGS::find_state(const char* operation) const {
  const auto found = state_.find(param_groups_[0].params()[0].unsafeGetTensorImpl());
  if (found == state_.end() || found->second == nullptr) return nullptr;
  OptimizerParamState& entry = *found->second;
  auto* typed = dynamic_cast<LBFGSParamState*>(&entry);
  SPOOLGRAD_REQUIRE(typed != nullptr, operation, "state() has a ", detail::type_name(typeid(entry)),
                    ", but this optimizer needs an LBFGSParamState");
  return typed;
}

// An entry keeps its address, because programs hold references to it.
void LBFGS::store_state(LBFGSParamState state) {
  std::unique_ptr<OptimizerParamState>& entry =
      state_[param_groups_.at(0).params().at(0).unsafeGetTensorImpl()];
  if (auto* kept = dynamic_cast<LBFGSParamState*>(entry.get())) {
    *kept = std::move(state);
  } else {
    entry = std::make_unique<LBFGSParamState>(std::move(state));
  }
}

}  // namespace spoolgrad::optim
