#include <spoolgrad/nn/functional/dropout.h>
#include <spoolgrad/nn/modules/dropout.h>

#include <ostream>

namespace spoolgrad::nn {
namespace {

void check(const char* module, const DropoutOptions& options) {
  SPOOLGRAD_REQUIRE(options.p() >= 0 && options.p() <= 1, module, "the probability is ",
                    options.p(), " but must lie in [0, 1]");
}

functional::DropoutFuncOptions for_call(const DropoutOptions& options, bool training) {
  return functional::DropoutFuncOptions()
      .p(options.p())
      .training(training)
      .inplace(options.inplace());
}

std::string describe(const char* module, const DropoutOptions& options) {
  return str(module, "(p=", options.p(), ", inplace=", std::boolalpha, options.inplace(), ")");
}

}  // namespace

DropoutImpl::DropoutImpl(const DropoutOptions& chosen) : options(chosen) { DropoutImpl::reset(); }

Tensor DropoutImpl::forward(const Tensor& input) {
  return run_forward(input,
                     [&] { return functional::dropout(input, for_call(options, is_training())); });
}

void DropoutImpl::reset() { check("Dropout", options); }

void DropoutImpl::pretty_print(std::ostream& out) const { out << describe("Dropout", options); }

Dropout2dImpl::Dropout2dImpl(const Dropout2dOptions& chosen) : options(chosen) {
  Dropout2dImpl::reset();
}

Tensor Dropout2dImpl::forward(const Tensor& input) {
  return run_forward(
      input, [&] { return functional::dropout2d(input, for_call(options, is_training())); });
}

void Dropout2dImpl::reset() { check("Dropout2d", options); }

void Dropout2dImpl::pretty_print(std::ostream& out) const { out << describe("Dropout2d", options); }

}  // namespace spoolgrad::nn
