#include <spoolgrad/nn/functional/activation.h>

namespace spoolgrad::nn::functional {

Tensor selu(const Tensor& input, const SELUFuncOptions& options) {
  if (!options.inplace()) return spoolgrad::selu(input);
  SPOOLGRAD_REQUIRE(isFloatingType(input.impl("selu").dtype), "selu", "a tensor of ", input.dtype(),
                    " cannot hold the result; turn inplace off");
  return input.copy_(spoolgrad::selu(input.clone()));  // the derivative reads the copy
}

}  // namespace spoolgrad::nn::functional
