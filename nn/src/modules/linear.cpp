#include <spoolgrad/nn/modules/linear.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/matrix.h>

#include <ostream>

#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const LinearOptions& options) {
  return std::array{SPOOLGRAD_FIXED(in_features), SPOOLGRAD_FIXED(out_features),
                    SPOOLGRAD_FIXED(bias)};
}

}  // namespace

LinearImpl::LinearImpl(int64_t in_features, int64_t out_features)
    : LinearImpl(LinearOptions(in_features, out_features)) {}

LinearImpl::LinearImpl(const LinearOptions& chosen) : options(chosen) { LinearImpl::reset(); }

Tensor LinearImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options), [&] {
      return has_sizes(weight, {options.out_features(), options.in_features()}) &&
             bias.defined() == options.bias();
    });
    return linear(input, weight, bias);
  });
}

void LinearImpl::reset() {
  const int64_t in = options.in_features();
  const int64_t out = options.out_features();
  SPOOLGRAD_REQUIRE(in >= 0 && out >= 0, "Linear",
                    "in_features and out_features cannot be negative, but they are ", in, " and ",
                    out);
  weight = register_parameter("weight", empty({out, in}));
  bias = register_if(options.bias(), *this, "bias", {out});
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void LinearImpl::reset_parameters() { reset_uniform({weight, bias}, weight.size(1)); }

void LinearImpl::pretty_print(std::ostream& out) const {
  out << str("Linear(in_features=", options.in_features(),
             ", out_features=", options.out_features(), ", bias=", std::boolalpha, options.bias(),
             ")");
}

UnflattenImpl::UnflattenImpl(int64_t dim, std::vector<int64_t> sizes)
    : UnflattenImpl(UnflattenOptions(dim, std::move(sizes))) {}

}  // namespace spoolgrad::nn
