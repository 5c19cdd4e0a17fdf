#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace spoolgrad::optim {

/// The options of LBFGS. A learning rate converts to them.
struct LBFGSOptions : OptimizerCloneableOptions<LBFGSOptions> {
  LBFGSOptions();
  LBFGSOptions(double rate);

  void inherit(const OptimizerOptions& defaults) override;
  void check() const override;
  void serialize(spoolgrad::serialize::OutputArchive& archive) const override;
  void serialize(spoolgrad::serialize::InputArchive& archive) override;

  /// The length of a move, or with a line search, the first length that is tried.
  SPOOLGRAD_GROUP_OPTION(double, lr, 1);
  /// A step ends after this many moves, or after the move that brings the calls of the closure to
  /// `max_eval`, which by default is a quarter more.
  SPOOLGRAD_GROUP_OPTION(int64_t, max_iter, 20);
  SPOOLGRAD_GROUP_OPTION(std::optional<int64_t>, max_eval, std::nullopt);
  /// It also ends when no element of the gradient exceeds the first of these, or when the loss or
  /// the parameters change by less than the second.
  SPOOLGRAD_GROUP_OPTION(double, tolerance_grad, 1e-7);
  SPOOLGRAD_GROUP_OPTION(double, tolerance_change, 1e-9);
  /// How many moves are remembered. Each takes twice the memory of the parameters.
  SPOOLGRAD_GROUP_OPTION(int64_t, history_size, 100);
  /// "strong_wolfe", or nothing for moves of a fixed length.
  SPOOLGRAD_GROUP_OPTION(std::optional<std::string>, line_search_fn, std::nullopt);
};

/// All of an LBFGS's state, which is kept under its first parameter. The vectors run through all
/// parameters.
struct LBFGSParamState : OptimizerCloneableParamState<LBFGSParamState> {
  void serialize(spoolgrad::serialize::OutputArchive& archive) const override;
  void serialize(spoolgrad::serialize::InputArchive& archive) override;

  /// The calls of the closure, and the iterations, of all steps so far.
  SPOOLGRAD_ARG(int64_t, func_evals) = 0;
  SPOOLGRAD_ARG(int64_t, n_iter) = 0;
  /// The last move was `t * d`, from a point with this loss and gradient.
  SPOOLGRAD_ARG(double, t) = 0;
  SPOOLGRAD_ARG(Tensor, d);
  SPOOLGRAD_ARG(double, prev_loss) = 0;
  SPOOLGRAD_ARG(Tensor, prev_flat_grad);
  /// The history: changes y of the gradient, the moves s that caused them, and 1 / (y · s).
  SPOOLGRAD_ARG(std::deque<Tensor>, old_dirs);
  SPOOLGRAD_ARG(std::deque<Tensor>, old_stps);
  SPOOLGRAD_ARG(std::deque<Tensor>, ro);
  /// The inverse Hessian is this number times the identity, corrected by the history.
  SPOOLGRAD_ARG(Tensor, H_diag);
  /// The coefficients of the last two-loop recursion. They are not read again, nor saved.
  SPOOLGRAD_ARG(std::optional<std::vector<Tensor>>, al);
};

/// Limited-memory BFGS: estimates the curvature from the last few gradients, and moves as Newton's
/// method would. It suits a smooth loss over all of the data, not mini-batches. The parameters form
/// one group on one device, and are float32, float64 or complex.
class LBFGS : public Optimizer {
 public:
  explicit LBFGS(std::vector<Tensor> params, const LBFGSOptions& defaults = {});
  explicit LBFGS(const std::vector<OptimizerParamGroup>& groups, const LBFGSOptions& defaults = {});

  /// Makes up to `max_iter` moves, and returns the loss from before them. `closure` must clear the
  /// gradients, compute the loss, call backward() and return the loss. A line search backs away
  /// from a loss or gradient that is not finite; elsewhere that is an error. After any error, the
  /// parameters and the state are as before the call.
  Tensor step(LossClosure closure) override;

  /// These four are as for the other optimizers.
  OrderedDict<std::string, Tensor> state_dict() const;
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved);
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

 private:
  const LBFGSOptions& checked_options(const char* operation) const;
  /// Null before the first step.
  LBFGSParamState* find_state(const char* operation) const;
  void store_state(LBFGSParamState state);
};

}  // namespace spoolgrad::optim
