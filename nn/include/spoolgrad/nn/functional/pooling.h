#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

namespace spoolgrad::nn {

/// The windows of a max pooling. By default they tile the input.
template <size_t D>
struct MaxPoolOptions {
  MaxPoolOptions(ExpandingArray<D> size) : kernel_size_(size), stride_(size) {}

  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride);
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, dilation) = 1;
  SPOOLGRAD_ARG(bool, ceil_mode) = false;
};
/// The same under the name of each layer.
using MaxPool1dOptions = MaxPoolOptions<1>;
using MaxPool2dOptions = MaxPoolOptions<2>;

/// The windows of an average pooling, and what their sums are divided by.
template <size_t D>
struct AvgPoolOptions {
  AvgPoolOptions(ExpandingArray<D> size) : kernel_size_(size), stride_(size) {}

  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride);
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
  SPOOLGRAD_ARG(bool, ceil_mode) = false;
  SPOOLGRAD_ARG(bool, count_include_pad) = true;
  SPOOLGRAD_ARG(std::optional<int64_t>, divisor_override);
};
/// The same under the name of each layer.
using AvgPool1dOptions = AvgPoolOptions<1>;
using AvgPool2dOptions = AvgPoolOptions<2>;

/// D sizes, of which any may be `nullopt` for that of the input.
template <size_t D>
class ExpandingArrayWithOptionalElem {
 public:
  using Sizes = std::array<std::optional<int64_t>, D>;

  ExpandingArrayWithOptionalElem(int64_t each) { sizes_.fill(each); }
  ExpandingArrayWithOptionalElem(std::initializer_list<std::optional<int64_t>> sizes) {
    set(sizes);
  }
  ExpandingArrayWithOptionalElem(const std::vector<int64_t>& sizes) { set(sizes); }
  ExpandingArrayWithOptionalElem(IntArrayRef sizes) { set(sizes); }
  ExpandingArrayWithOptionalElem(const std::array<int64_t, D>& sizes) { set(sizes); }

  /// The size for each dimension, or none where the input keeps its own.
  Sizes& operator*() { return sizes_; }
  const Sizes& operator*() const { return sizes_; }
  Sizes* operator->() { return &sizes_; }
  const Sizes* operator->() const { return &sizes_; }
  size_t size() const { return D; }

  /// The sizes, with those of the last dimensions of `input` where there is none.
  std::array<int64_t, D> resolved_for(const Tensor& input) const {
    std::array<int64_t, D> sizes{};
    for (size_t d = 0; d < D; ++d) {
      sizes[d] = sizes_[d] ? *sizes_[d] : input.size(-static_cast<int64_t>(D - d));
    }
    return sizes;
  }

  /// Prints `[3, None]`, or a single size alone.
  friend std::ostream& operator<<(std::ostream& out, const ExpandingArrayWithOptionalElem& array) {
    std::vector<std::string> texts;
    for (const auto& size : *array) texts.push_back(size ? str(*size) : "None");
    return out << ExpandingArray<D, std::string>(texts);
  }

 private:
  template <class List>
  void set(const List& sizes) {
    SPOOLGRAD_CHECK(sizes.size() == D, "expected ", D, " sizes, but got ", sizes.size());
    std::copy(sizes.begin(), sizes.end(), sizes_.begin());
  }

  Sizes sizes_;
};

/// The size of an adaptive pooling's result.
template <size_t D>
struct AdaptiveAvgPoolOptions {
  using output_size_t = ExpandingArrayWithOptionalElem<D>;

  AdaptiveAvgPoolOptions(output_size_t size) : output_size_(size) {}

  SPOOLGRAD_ARG(output_size_t, output_size);
};
/// The same under the name of each layer.
using AdaptiveAvgPool1dOptions = AdaptiveAvgPoolOptions<1>;
using AdaptiveAvgPool2dOptions = AdaptiveAvgPoolOptions<2>;

namespace functional {

/// A function has the options of its module.
using MaxPool1dFuncOptions = MaxPool1dOptions;
using MaxPool2dFuncOptions = MaxPool2dOptions;
using AvgPool1dFuncOptions = AvgPool1dOptions;
using AvgPool2dFuncOptions = AvgPool2dOptions;
using AdaptiveAvgPool1dFuncOptions = AdaptiveAvgPool1dOptions;
using AdaptiveAvgPool2dFuncOptions = AdaptiveAvgPool2dOptions;

/// The max of each window.
Tensor max_pool1d(const Tensor& input, const MaxPool1dFuncOptions& options);
Tensor max_pool2d(const Tensor& input, const MaxPool2dFuncOptions& options);

/// The same, and the index of each max in its flattened channel.
std::tuple<Tensor, Tensor> max_pool1d_with_indices(const Tensor& input,
                                                   const MaxPool1dFuncOptions& options);
std::tuple<Tensor, Tensor> max_pool2d_with_indices(const Tensor& input,
                                                   const MaxPool2dFuncOptions& options);

/// The mean of each window.
Tensor avg_pool1d(const Tensor& input, const AvgPool1dFuncOptions& options);
Tensor avg_pool2d(const Tensor& input, const AvgPool2dFuncOptions& options);

/// Average pooling whose windows are chosen to give a result of `output_size`.
Tensor adaptive_avg_pool1d(const Tensor& input, const AdaptiveAvgPool1dFuncOptions& options);
Tensor adaptive_avg_pool2d(const Tensor& input, const AdaptiveAvgPool2dFuncOptions& options);

}  // namespace functional
}  // namespace spoolgrad::nn
