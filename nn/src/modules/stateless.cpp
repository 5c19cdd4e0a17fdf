#include <spoolgrad/nn/modules/dropout.h>
#include <spoolgrad/nn/modules/functional.h>
#include <spoolgrad/nn/modules/stateless.h>
#include <spoolgrad/nn/modules/upsample.h>

#include <string>
#include <utility>

#include "core/src/type_name.h"

namespace spoolgrad::detail {
namespace {

/// "ReLU" for spoolgrad::nn::ReLUImpl.
std::string printed_name(const std::type_info& impl) {
  const std::string qualified = type_name(impl);
  const size_t start = qualified.rfind(':') + 1;
  return qualified.substr(start, qualified.rfind("Impl") - start);
}

}  // namespace

OptionPrinter::OptionPrinter(const std::type_info& impl) {
  text_.imbue(std::locale::classic());
  text_ << std::boolalpha << printed_name(impl) << '(';
}

std::ostream& OptionPrinter::start_option(const char* name) {
  return text_ << std::exchange(separator_, ", ") << name << '=';
}

void OptionPrinter::print(std::ostream& out) const { out << text_.str() + ')'; }

Tensor run_stateless(const nn::Module& module, const Tensor& input,
                     Tensor (*body)(const nn::Module&, const Tensor&)) {
  return module.run_forward(input, [&] { return body(module, input); });
}

void check_dropout_options(const std::type_info& impl, const nn::DropoutOptions& options) {
  SPOOLGRAD_REQUIRE(options.p() >= 0 && options.p() <= 1, printed_name(impl), "the probability is ",
                    options.p(), " but must lie in [0, 1]");
}

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

FunctionalImpl::FunctionalImpl(Function function) : function_(std::move(function)) {
  SPOOLGRAD_REQUIRE(function_, "Functional", "the function is empty");
}

Tensor UpsampleImpl::forward_body(const Tensor& x) const {
  functional::InterpolateFuncOptions call;
  call.size(options.size()).scale_factor(options.scale_factor());
  call.align_corners(options.align_corners());
  if (options.mode() == kLinear) call.mode(kLinear);
  if (options.mode() == kBilinear) call.mode(kBilinear);
  if (options.mode() == kBicubic) call.mode(kBicubic);
  if (options.mode() == kTrilinear) call.mode(kTrilinear);
  if (options.mode() == kNearestExact) call.mode(kNearestExact);
  return functional::interpolate(x, call);
}

void UpsampleImpl::extra_repr(OptionPrinter& out) const {
  if (const auto& factors = options.scale_factor())
    out.add("scale_factor", ArrayRef<double>(*factors));
  if (const auto& size = options.size()) out.add("size", IntArrayRef(*size));
  out.add("mode", options.mode());
}

}  // namespace spoolgrad::nn
