#include <spoolgrad/nn/extra/pooling.h>
#include <spoolgrad/ops/extra/pooling.h>

#include "ops/src/layers/spatial.h"

namespace spoolgrad::nn::functional {
namespace {

/// `Options` are those of the function or of the module.
template <class Options>
Tensor unpool(const Tensor& input, const Tensor& indices, const Options& options,
              const std::optional<std::vector<int64_t>>& output_size) {
  const auto dims = static_cast<int64_t>(options.kernel_size().size());
  const char* name = dims == 1 ? "max_unpool1d" : dims == 2 ? "max_unpool2d" : "max_unpool3d";
  const detail::Spatial in(name, input, dims);
  in.per_axis("kernel_size", options.kernel_size(), 1);
  in.per_axis("stride", options.stride(), 1);
  in.per_axis("padding", options.padding(), 0);
  const int64_t given = output_size ? std::ssize(*output_size) : dims;
  SPOOLGRAD_REQUIRE(given == dims || given == dims + 2 || given == input.dim(), name,
                    "output_size ", IntArrayRef(*output_size),
                    " must have the spatial sizes, or all sizes, of the result for input ",
                    input.sizes());
  detail::Dims sizes;
  for (int64_t d = 0; d < dims; ++d) {
    const int64_t stride = (*options.stride())[d];
    const int64_t usual = (input.size(d - dims) - 1) * stride + (*options.kernel_size())[d] -
                          2 * (*options.padding())[d];
    const int64_t size = output_size ? (*output_size)[given - dims + d] : usual;
    SPOOLGRAD_REQUIRE(size >= usual - stride && size <= usual + stride, name,
                      "output_size asks for ", size, " where input ", input.sizes(), " gives from ",
                      usual - stride, " to ", usual + stride);
    sizes.push_back(size);
  }
  return detail::max_unpool(name, dims, input, indices, sizes);
}

}  // namespace

std::tuple<Tensor, Tensor> adaptive_max_pool1d_with_indices(
    const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options) {
  return spoolgrad::adaptive_max_pool1d(input, options.output_size().resolved_for(input));
}
std::tuple<Tensor, Tensor> adaptive_max_pool2d_with_indices(
    const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options) {
  return spoolgrad::adaptive_max_pool2d(input, options.output_size().resolved_for(input));
}
std::tuple<Tensor, Tensor> adaptive_max_pool3d_with_indices(
    const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options) {
  return spoolgrad::adaptive_max_pool3d(input, options.output_size().resolved_for(input));
}

Tensor adaptive_max_pool1d(const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options) {
  return std::get<0>(adaptive_max_pool1d_with_indices(input, options));
}
Tensor adaptive_max_pool2d(const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options) {
  return std::get<0>(adaptive_max_pool2d_with_indices(input, options));
}
Tensor adaptive_max_pool3d(const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options) {
  return std::get<0>(adaptive_max_pool3d_with_indices(input, options));
}

Tensor lp_pool1d(const Tensor& input, const LPPool1dFuncOptions& options) {
  return detail::lp_pool("lp_pool1d", input, options.norm_type(), options.kernel_size(),
                         options.stride(), options.ceil_mode());
}
Tensor lp_pool2d(const Tensor& input, const LPPool2dFuncOptions& options) {
  return detail::lp_pool("lp_pool2d", input, options.norm_type(), options.kernel_size(),
                         options.stride(), options.ceil_mode());
}
Tensor lp_pool3d(const Tensor& input, const LPPool3dFuncOptions& options) {
  return detail::lp_pool("lp_pool3d", input, options.norm_type(), options.kernel_size(),
                         options.stride(), options.ceil_mode());
}

Tensor max_unpool1d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool1dFuncOptions& options) {
  return unpool(input, indices, options, options.output_size());
}
Tensor max_unpool2d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool2dFuncOptions& options) {
  return unpool(input, indices, options, options.output_size());
}
Tensor max_unpool3d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool3dFuncOptions& options) {
  return unpool(input, indices, options, options.output_size());
}

}  // namespace spoolgrad::nn::functional

namespace spoolgrad::detail {

template <class Derived, size_t D>
Tensor MaxUnpoolModule<Derived, D>::forward(
    const Tensor& input, const Tensor& indices,
    const std::optional<std::vector<int64_t>>& output_size) {
  return this->run_forward(std::tie(input, indices), [&] {
    return nn::functional::unpool(input, indices, options, output_size);
  });
}

template <class Derived, size_t D>
void MaxUnpoolModule<Derived, D>::pretty_print(std::ostream& out) const {
  OptionPrinter printer(typeid(Derived));
  printer.add("kernel_size", options.kernel_size()).add("stride", options.stride());
  printer.add("padding", options.padding()).print(out);
}

template struct MaxUnpoolModule<nn::MaxUnpool1dImpl, 1>;
template struct MaxUnpoolModule<nn::MaxUnpool2dImpl, 2>;
template struct MaxUnpoolModule<nn::MaxUnpool3dImpl, 3>;

}  // namespace spoolgrad::detail
