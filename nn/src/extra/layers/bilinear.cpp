#include <spoolgrad/nn/extra/bilinear.h>

#include <ostream>

#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const BilinearOptions& options) {
  return std::array{SPOOLGRAD_FIXED(in1_features), SPOOLGRAD_FIXED(in2_features),
                    SPOOLGRAD_FIXED(out_features), SPOOLGRAD_FIXED(bias)};
}

}  // namespace

BilinearImpl::BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features)
    : BilinearImpl(BilinearOptions(in1_features, in2_features, out_features)) {}

BilinearImpl::BilinearImpl(const BilinearOptions& chosen) : options(chosen) {
  BilinearImpl::reset();
}

Tensor BilinearImpl::forward(const Tensor& input1, const Tensor& input2) {
  return run_forward(std::tie(input1, input2), [&] {
    check_fixed(*this, built_options_, fixed_options(options), [&] {
      return has_sizes(weight,
                       {options.out_features(), options.in1_features(), options.in2_features()}) &&
             bias.defined() == options.bias();
    });
    return bilinear(input1, input2, weight, bias);
  });
}

void BilinearImpl::reset() {
  const int64_t first = options.in1_features(), second = options.in2_features();
  const int64_t out = options.out_features();
  SPOOLGRAD_REQUIRE(first >= 0 && second >= 0 && out >= 0, "Bilinear",
                    "the numbers of features cannot be negative, but they are ", first, ", ",
                    second, " and ", out);
  weight = register_parameter("weight", empty({out, first, second}));
  bias = register_if(options.bias(), *this, "bias", {out});
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void BilinearImpl::reset_parameters() { reset_uniform({weight, bias}, weight.size(1)); }

void BilinearImpl::pretty_print(std::ostream& out) const {
  out << str("Bilinear(in1_features=", options.in1_features(),
             ", in2_features=", options.in2_features(), ", out_features=", options.out_features(),
             ", bias=", std::boolalpha, options.bias(), ")");
}

}  // namespace spoolgrad::nn
