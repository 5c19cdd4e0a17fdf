#include <spoolgrad/nn/modules/pooling.h>

#include <ostream>
#include <string>

namespace spoolgrad::nn {
namespace {

/// What name() gives. Left alone it would name the template, and not its alias.
std::string type_name_of(const char* kind, size_t dims) {
  return str("torch::nn::", kind, dims, "dImpl");
}

}  // namespace

template <size_t D>
MaxPoolImpl<D>::MaxPoolImpl(ExpandingArray<D> kernel_size)
    : MaxPoolImpl(MaxPoolOptions<D>(kernel_size)) {}

template <size_t D>
MaxPoolImpl<D>::MaxPoolImpl(const MaxPoolOptions<D>& chosen)
    : Cloneable<MaxPoolImpl>(type_name_of("MaxPool", D)), options(chosen) {}

template <size_t D>
Tensor MaxPoolImpl<D>::forward(const Tensor& input) {
  return this->run_forward(input, [&] {
    if constexpr (D == 1) {
      return functional::max_pool1d(input, options);
    } else {
      return functional::max_pool2d(input, options);
    }
  });
}

template <size_t D>
std::tuple<Tensor, Tensor> MaxPoolImpl<D>::forward_with_indices(const Tensor& input) {
  return this->run_forward(input, [&] {
    if constexpr (D == 1) {
      return functional::max_pool1d_with_indices(input, options);
    } else {
      return functional::max_pool2d_with_indices(input, options);
    }
  });
}

template <size_t D>
void MaxPoolImpl<D>::reset() {}

template <size_t D>
void MaxPoolImpl<D>::pretty_print(std::ostream& out) const {
  out << str("MaxPool", D, "d(kernel_size=", options.kernel_size(), ", stride=", options.stride(),
             ", padding=", options.padding(), ", dilation=", options.dilation(),
             ", ceil_mode=", std::boolalpha, options.ceil_mode(), ")");
}

template class MaxPoolImpl<1>;
template class MaxPoolImpl<2>;

template <size_t D>
AvgPoolImpl<D>::AvgPoolImpl(ExpandingArray<D> kernel_size)
    : AvgPoolImpl(AvgPoolOptions<D>(kernel_size)) {}

template <size_t D>
AvgPoolImpl<D>::AvgPoolImpl(const AvgPoolOptions<D>& chosen)
    : Cloneable<AvgPoolImpl>(type_name_of("AvgPool", D)), options(chosen) {}

template <size_t D>
Tensor AvgPoolImpl<D>::forward(const Tensor& input) {
  return this->run_forward(input, [&] {
    if constexpr (D == 1) {
      return functional::avg_pool1d(input, options);
    } else {
      return functional::avg_pool2d(input, options);
    }
  });
}

template <size_t D>
void AvgPoolImpl<D>::reset() {}

template <size_t D>
void AvgPoolImpl<D>::pretty_print(std::ostream& out) const {
  out << str("AvgPool", D, "d(kernel_size=", options.kernel_size(), ", stride=", options.stride(),
             ", padding=", options.padding(), ")");
}

template class AvgPoolImpl<1>;
template class AvgPoolImpl<2>;

template <size_t D>
AdaptiveAvgPoolImpl<D>::AdaptiveAvgPoolImpl(ExpandingArrayWithOptionalElem<D> output_size)
    : AdaptiveAvgPoolImpl(AdaptiveAvgPoolOptions<D>(output_size)) {}

template <size_t D>
AdaptiveAvgPoolImpl<D>::AdaptiveAvgPoolImpl(const AdaptiveAvgPoolOptions<D>& chosen)
    : Cloneable<AdaptiveAvgPoolImpl>(type_name_of("AdaptiveAvgPool", D)), options(chosen) {}

template <size_t D>
Tensor AdaptiveAvgPoolImpl<D>::forward(const Tensor& input) {
  return this->run_forward(input, [&] {
    if constexpr (D == 1) {
      return functional::adaptive_avg_pool1d(input, options);
    } else {
      return functional::adaptive_avg_pool2d(input, options);
    }
  });
}

template <size_t D>
void AdaptiveAvgPoolImpl<D>::reset() {}

template <size_t D>
void AdaptiveAvgPoolImpl<D>::pretty_print(std::ostream& out) const {
  std::string sizes;
  for (const std::optional<int64_t>& size : *options.output_size()) {
    sizes += (sizes.empty() ? "" : ", ") + (size ? str(*size) : "None");
  }
  out << str("AdaptiveAvgPool", D, "d(output_size=", D == 1 ? sizes : "[" + sizes + "]", ")");
}

template class AdaptiveAvgPoolImpl<1>;
template class AdaptiveAvgPoolImpl<2>;

}  // namespace spoolgrad::nn
