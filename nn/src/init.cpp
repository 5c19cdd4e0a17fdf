#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/init.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace spoolgrad::nn::init {
namespace {

struct Fans {
  int64_t in, out;
};

void check_weight(const char* operation, const Tensor& tensor) {
  SPOOLGRAD_REQUIRE(tensor.impl(operation).sizes.size() >= 2, operation,
                    "a weight has at least 2 dimensions, but this one is ", tensor.sizes());
}

Fans fans_of(const char* operation, const Tensor& tensor) {
  check_weight(operation, tensor);
  int64_t field = 1;
  for (const int64_t size : tensor.sizes().slice(2)) field *= size;
  return {tensor.size(1) * field, tensor.size(0) * field};
}

// A fan is 0 only for an empty tensor, where any finite deviation will do.

double xavier_deviation(const char* operation, const Tensor& tensor, double gain) {
  const Fans fans = fans_of(operation, tensor);
  return gain * std::sqrt(2 / static_cast<double>(std::max<int64_t>(fans.in + fans.out, 1)));
}

double kaiming_deviation(const char* operation, const Tensor& tensor, FanModeType mode,
                         double gain) {
  const Fans fans = fans_of(operation, tensor);
  return gain / std::sqrt(std::max<int64_t>(mode == kFanIn ? fans.in : fans.out, 1));
}

Tensor uniform_with_deviation(const Tensor& tensor, double deviation) {
  const double bound = std::numbers::sqrt3 * deviation;
  return uniform_(tensor, -bound, bound);
}

/// Gram-Schmidt, which gives the Q of the one QR decomposition whose R has a positive diagonal.
void make_rows_orthonormal(const Tensor& matrix) {
  for (int64_t i = 0; i < matrix.size(0); ++i) {
    const Tensor row = matrix.narrow(0, i, 1);
    const Tensor earlier = matrix.narrow(0, 0, i);
    // The second pass removes what rounding left over from the first.
    for (int pass = 0; pass < 2; ++pass) row.sub_(row.mm(earlier.t()).mm(earlier));
    row.div_(row.norm());
  }
}

}  // namespace

double calculate_gain(NonlinearityType nonlinearity, double param) {
  if (nonlinearity == kTanh) return 5.0 / 3;
  if (nonlinearity == kReLU) return std::numbers::sqrt2;
  if (nonlinearity == kLeakyReLU) return std::sqrt(2 / (1 + param * param));
  return 1;
}

std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor) {
  const Fans fans = fans_of("_calculate_fan_in_and_fan_out", tensor);
  return {fans.in, fans.out};
}

Tensor constant_(const Tensor& tensor, const Scalar& value) {
  const NoGradGuard no_grad;
  return tensor.fill_(value);
}
Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

Tensor eye_(const Tensor& matrix) {
  SPOOLGRAD_REQUIRE(matrix.impl("eye_").sizes.size() == 2, "eye_",
                    "needs a matrix, but the tensor is ", matrix.sizes());
  const NoGradGuard no_grad;
  matrix.zero_().diagonal().fill_(1);
  return matrix;
}

Tensor dirac_(const Tensor& tensor) {
  const size_t rank = tensor.impl("dirac_").sizes.size();
  SPOOLGRAD_REQUIRE(rank >= 3 && rank <= 5, "dirac_", "the tensor is ", tensor.sizes(),
                    " but must be the weight of a convolution, with 3, 4 or 5 dimensions");
  if (tensor.numel() == 0) return tensor;
  const NoGradGuard no_grad;
  Tensor centres = tensor.zero_();
  while (centres.dim() > 2) centres = centres.select(2, centres.size(2) / 2);
  centres.diagonal().fill_(1);
  return tensor;
}

Tensor uniform_(const Tensor& tensor, double low, double high) {
  const NoGradGuard no_grad;
  return tensor.uniform_(low, high);
}

Tensor normal_(const Tensor& tensor, double mean, double std) {
  const NoGradGuard no_grad;
  return tensor.normal_(mean, std);
}

Tensor xavier_uniform_(const Tensor& tensor, double gain) {
  return uniform_with_deviation(tensor, xavier_deviation("xavier_uniform_", tensor, gain));
}

Tensor xavier_normal_(const Tensor& tensor, double gain) {
  return normal_(tensor, 0, xavier_deviation("xavier_normal_", tensor, gain));
}

Tensor kaiming_uniform_(const Tensor& tensor, double a, FanModeType mode,
                        NonlinearityType nonlinearity) {
  const double gain = calculate_gain(nonlinearity, a);
  return uniform_with_deviation(tensor, kaiming_deviation("kaiming_uniform_", tensor, mode, gain));
}

Tensor kaiming_normal_(const Tensor& tensor, double a, FanModeType mode,
                       NonlinearityType nonlinearity) {
  const double gain = calculate_gain(nonlinearity, a);
  return normal_(tensor, 0, kaiming_deviation("kaiming_normal_", tensor, mode, gain));
}

Tensor sparse_(const Tensor& tensor, double sparsity, double std) {
  SPOOLGRAD_REQUIRE(tensor.impl("sparse_").sizes.size() == 2, "sparse_",
                    "needs a matrix, but the tensor is ", tensor.sizes());
  SPOOLGRAD_REQUIRE(sparsity >= 0 && sparsity <= 1, "sparse_", "the sparsity is ", sparsity,
                    " but must lie in [0, 1]");
  const NoGradGuard no_grad;
  tensor.normal_(0, std);
  const int64_t rows = tensor.size(0);
  const auto zeroed = static_cast<int64_t>(std::ceil(sparsity * static_cast<double>(rows)));
  for (int64_t column = 0; column < tensor.size(1); ++column) {
    const Tensor order = randperm(rows, TensorOptions(kInt64).device(tensor.device()));
    tensor.select(1, column).index_fill_(0, order.narrow(0, 0, zeroed), 0);
  }
  return tensor;
}

Tensor orthogonal_(const Tensor& tensor, double gain) {
  check_weight("orthogonal_", tensor);
  SPOOLGRAD_REQUIRE(tensor.is_floating_point() || tensor.is_complex(), "orthogonal_",
                    "needs a floating tensor, not ", tensor.dtype());
  if (tensor.numel() == 0) return tensor;
  const NoGradGuard no_grad;
  const int64_t rows = tensor.size(0);
  const int64_t columns = tensor.numel() / rows;
  const Tensor drawn = randn({rows, columns}).to(kFloat64);
  const Tensor vectors = rows < columns ? drawn : drawn.t().contiguous();
  make_rows_orthonormal(vectors);
  return tensor.copy_((rows < columns ? vectors : vectors.t()).mul(gain).reshape(tensor.sizes()));
}

}  // namespace spoolgrad::nn::init
