#include <spoolgrad/nn/modules/activation.h>
#include <spoolgrad/ops/creation.h>

#include <ostream>

#include "nn/src/modules/fixed_options.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const PReLUOptions& options) {
  return std::array{SPOOLGRAD_FIXED(num_parameters), SPOOLGRAD_FIXED(init)};
}

}  // namespace

PReLUImpl::PReLUImpl(const PReLUOptions& chosen) : options(chosen) { PReLUImpl::reset(); }
void PReLUImpl::reset() {
  SPOOLGRAD_REQUIRE(options.num_parameters() > 0, "PReLU",
                    "num_parameters must be positive, but it is ", options.num_parameters());
  weight = register_parameter("weight", full({options.num_parameters()}, options.init()));
  built_options_ = values_of(fixed_options(options));
}
Tensor PReLUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    return prelu(input, weight);
  });
}
void PReLUImpl::pretty_print(std::ostream& out) const {
  out << str("PReLU(num_parameters=", options.num_parameters(), ")");
}

}  // namespace spoolgrad::nn
