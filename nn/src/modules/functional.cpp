#include <spoolgrad/nn/modules/functional.h>

#include <ostream>
#include <utility>

namespace spoolgrad::nn {

FunctionalImpl::FunctionalImpl(Function function) : function_(std::move(function)) {
  SPOOLGRAD_REQUIRE(function_, "Functional", "the function is empty");
}

Tensor FunctionalImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return function_(input); });
}

void FunctionalImpl::reset() {}

void FunctionalImpl::pretty_print(std::ostream& out) const { out << "Functional()"; }

}  // namespace spoolgrad::nn
