#include <spoolgrad/nn/functional/pooling.h>
#include <spoolgrad/ops/pooling.h>

namespace spoolgrad::nn::functional {
namespace {

template <class Pool, size_t D>
auto pool_maxima(Pool pool, const Tensor& input, const MaxPoolOptions<D>& options) {
  return pool(input, options.kernel_size(), options.stride(), options.padding(), options.dilation(),
              options.ceil_mode());
}

}  // namespace

Tensor max_pool1d(const Tensor& input, const MaxPool1dFuncOptions& options) {
  return pool_maxima(spoolgrad::max_pool1d, input, options);
}
Tensor max_pool2d(const Tensor& input, const MaxPool2dFuncOptions& options) {
  return pool_maxima(spoolgrad::max_pool2d, input, options);
}

std::tuple<Tensor, Tensor> max_pool1d_with_indices(const Tensor& input,
                                                   const MaxPool1dFuncOptions& options) {
  return pool_maxima(spoolgrad::max_pool1d_with_indices, input, options);
}
std::tuple<Tensor, Tensor> max_pool2d_with_indices(const Tensor& input,
                                                   const MaxPool2dFuncOptions& options) {
  return pool_maxima(spoolgrad::max_pool2d_with_indices, input, options);
}

Tensor avg_pool1d(const Tensor& input, const AvgPool1dFuncOptions& options) {
  SPOOLGRAD_REQUIRE(!options.divisor_override(), "avg_pool1d",
                    "divisor_override exists only for avg_pool2d and avg_pool3d");
  return spoolgrad::avg_pool1d(input, options.kernel_size(), options.stride(), options.padding(),
                               options.ceil_mode(), options.count_include_pad());
}
Tensor avg_pool2d(const Tensor& input, const AvgPool2dFuncOptions& options) {
  return spoolgrad::avg_pool2d(input, options.kernel_size(), options.stride(), options.padding(),
                               options.ceil_mode(), options.count_include_pad(),
                               options.divisor_override());
}

Tensor adaptive_avg_pool1d(const Tensor& input, const AdaptiveAvgPool1dFuncOptions& options) {
  return spoolgrad::adaptive_avg_pool1d(input, options.output_size().resolved_for(input));
}
Tensor adaptive_avg_pool2d(const Tensor& input, const AdaptiveAvgPool2dFuncOptions& options) {
  return spoolgrad::adaptive_avg_pool2d(input, options.output_size().resolved_for(input));
}

}  // namespace spoolgrad::nn::functional
