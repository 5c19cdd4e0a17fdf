#pragma once

#include <spoolgrad/nn/functional/dropout.h>
#include <spoolgrad/nn/modules/stateless.h>

namespace spoolgrad::nn {

/// The probability of zeroing an element, and whether to overwrite the input.
struct DropoutOptions {
  DropoutOptions(double probability = 0.5) : p_(probability) {}

  SPOOLGRAD_ARG(double, p);
  SPOOLGRAD_ARG(bool, inplace) = false;
};
/// The same for Dropout2d.
using Dropout2dOptions = DropoutOptions;

}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

void check_dropout_options(const std::type_info& impl, const nn::DropoutOptions& options);

/// A module that applies `kDropout`, which drops only in training.
template <class Derived, auto kDropout, class CallOptions = nn::functional::DropoutFuncOptions>
struct DropoutModule : StatelessModule<Derived, nn::DropoutOptions> {
  explicit DropoutModule(const nn::DropoutOptions& chosen = {})
      : DropoutModule::StatelessModule(chosen) {
    DropoutModule::reset();
  }

  Tensor forward_body(const Tensor& x) const {
    CallOptions call;
    call.p(this->options.p()).inplace(this->options.inplace()).training(this->is_training());
    return kDropout(x, call);
  }
  void reset() override { check_dropout_options(typeid(Derived), this->options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("p", this->options.p()).add("inplace", this->options.inplace());
  }
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// In training, zeroes each element with probability `p` and divides the rest by 1 - p.
struct DropoutImpl : detail::DropoutModule<DropoutImpl, functional::dropout> {
  using DropoutModule::DropoutModule;
};
SPOOLGRAD_MODULE(Dropout);

/// Dropout of whole channels of [channels, height, width], alone or in a batch.
struct Dropout2dImpl : detail::DropoutModule<Dropout2dImpl, functional::dropout2d> {
  using DropoutModule::DropoutModule;
};
SPOOLGRAD_MODULE(Dropout2d);

}  // namespace spoolgrad::nn
