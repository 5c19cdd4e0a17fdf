#pragma once

#include <spoolgrad/nn/functional/loss.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <iosfwd>
#include <tuple>
#include <utility>

namespace spoolgrad::detail {

/// A module that applies `kLoss` with its options. The tensors among those are its buffers, so they
/// follow to() and are a part of its state.
template <class Derived, class Options,
          Tensor (*kLoss)(const Tensor&, const Tensor&, const Options&)>
class LossModule : public nn::Cloneable<Derived> {
 public:
  explicit LossModule(Options chosen = {}) : options(std::move(chosen)) { LossModule::reset(); }

  Tensor forward(const Tensor& input, const Tensor& target) {
    LossModule::update_buffers();
    Options current = options;
    if constexpr (kHasWeight) current.weight(weight);
    if constexpr (kHasPosWeight) current.pos_weight(pos_weight);
    return this->run_forward(std::tie(input, target),
                             [&] { return kLoss(input, target, current); });
  }

  void reset() override {
    if constexpr (kHasWeight) weight = own_buffer("weight", options.weight(), taken_weight_);
    if constexpr (kHasPosWeight) {
      pos_weight = own_buffer("pos_weight", options.pos_weight(), taken_pos_weight_);
    }
  }
  void pretty_print(std::ostream& out) const override { OptionPrinter(typeid(Derived)).print(out); }

  Options options;
  /// The weights in use, of the losses that have them. They follow a change to `options`.
  Tensor weight, pos_weight;

 private:
  static constexpr bool kHasWeight = requires(Options all) { all.weight(); };
  static constexpr bool kHasPosWeight = requires(Options all) { all.pos_weight(); };

  /// A constant gets a new handle, so that to() does not convert the caller's tensor.
  static Tensor take(const Tensor& given, Tensor& taken) {
    taken = given;
    return given.defined() && !given.requires_grad() ? given.detach() : given;
  }

  Tensor own_buffer(const char* role, const Tensor& given, Tensor& taken) {
    const bool is_clone = taken.defined();  // which needs its own handle to any weight
    const Tensor buffer = take(given, taken);
    return this->register_buffer(role, is_clone && buffer.defined() ? buffer.detach() : buffer);
  }

  void update_buffers() override {
    if constexpr (kHasWeight) follow("weight", options.weight(), taken_weight_, weight);
    if constexpr (kHasPosWeight)
      follow("pos_weight", options.pos_weight(), taken_pos_weight_, pos_weight);
  }

  /// Replaces the buffer if the option has been set to another tensor.
  void follow(const char* role, const Tensor& given, Tensor& taken, Tensor& buffer) {
    if (!given.is_same(taken)) buffer = this->replace_buffer(role, take(given, taken));
  }

  /// The options that the weights were made from.
  Tensor taken_weight_, taken_pos_weight_;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// The squared error.
struct MSELossImpl : detail::LossModule<MSELossImpl, MSELossOptions, functional::mse_loss> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(MSELoss);

/// The absolute error.
struct L1LossImpl : detail::LossModule<L1LossImpl, L1LossOptions, functional::l1_loss> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(L1Loss);

/// The absolute error, but quadratic where it is below `beta`.
struct SmoothL1LossImpl
    : detail::LossModule<SmoothL1LossImpl, SmoothL1LossOptions, functional::smooth_l1_loss> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(SmoothL1Loss);

/// Half the squared error, but linear where the error is above `delta`.
struct HuberLossImpl : detail::LossModule<HuberLossImpl, HuberLossOptions, functional::huber_loss> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(HuberLoss);

/// The Kullback-Leibler divergence of the target from an input of log-probabilities.
struct KLDivLossImpl : detail::LossModule<KLDivLossImpl, KLDivLossOptions, functional::kl_div> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(KLDivLoss);

/// Negative log-likelihood of log-probabilities against labels.
struct NLLLossImpl : detail::LossModule<NLLLossImpl, NLLLossOptions, functional::nll_loss> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(NLLLoss);

/// Cross-entropy of logits against labels or probabilities.
struct CrossEntropyLossImpl
    : detail::LossModule<CrossEntropyLossImpl, CrossEntropyLossOptions, functional::cross_entropy> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(CrossEntropyLoss);

/// Binary cross-entropy of probabilities.
struct BCELossImpl
    : detail::LossModule<BCELossImpl, BCELossOptions, functional::binary_cross_entropy> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(BCELoss);

/// Binary cross-entropy of logits.
struct BCEWithLogitsLossImpl : detail::LossModule<BCEWithLogitsLossImpl, BCEWithLogitsLossOptions,
                                                  functional::binary_cross_entropy_with_logits> {
  using LossModule::LossModule;
};
SPOOLGRAD_MODULE(BCEWithLogitsLoss);

}  // namespace spoolgrad::nn
