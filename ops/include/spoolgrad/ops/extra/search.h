#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>
#include <tuple>

// Finding values, and removing repeats. NaN counts as the largest number, and equals nothing.

namespace spoolgrad {

/// Where each element would go in the last dimension of `sorted_sequence`: before its equals, or
/// after them with `right` or the side "right". `sorter` is the argsort of an unsorted sequence.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32 = false,
                    bool right = false, std::optional<std::string_view> side = std::nullopt,
                    const std::optional<Tensor>& sorter = {});
Tensor searchsorted(const Tensor& sorted_sequence, const Scalar& self, bool out_int32 = false,
                    bool right = false, std::optional<std::string_view> side = std::nullopt,
                    const std::optional<Tensor>& sorter = {});
/// searchsorted in the vector `boundaries`.
Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32 = false,
                 bool right = false);
Tensor bucketize(const Scalar& self, const Tensor& boundaries, bool out_int32 = false,
                 bool right = false);

/// Whether each element is among `test_elements`; with `invert`, whether it is not. The result is
/// the same with or without `assume_unique`.
Tensor isin(const Tensor& elements, const Tensor& test_elements, bool assume_unique = false,
            bool invert = false);
Tensor isin(const Tensor& elements, const Scalar& test_element, bool assume_unique = false,
            bool invert = false);
Tensor isin(const Scalar& element, const Tensor& test_elements, bool assume_unique = false,
            bool invert = false);

/// Another name for nonzero.
Tensor argwhere(const Tensor& self);

/// Python's `unique`: the distinct values, always sorted; each element's position among them; and
/// how often each occurs. What is not asked for is empty.
std::tuple<Tensor, Tensor, Tensor> _unique2(const Tensor& self, bool sorted = true,
                                            bool return_inverse = false,
                                            bool return_counts = false);
std::tuple<Tensor, Tensor> _unique(const Tensor& self, bool sorted = true,
                                   bool return_inverse = false);
/// The same for whole slices along `dim`, in lexicographic order. It always gives all three.
std::tuple<Tensor, Tensor, Tensor> unique_dim(const Tensor& self, int64_t dim, bool sorted = true,
                                              bool return_inverse = false,
                                              bool return_counts = false);
/// The same without sorting, so that only equal neighbours merge.
std::tuple<Tensor, Tensor, Tensor> unique_consecutive(const Tensor& self,
                                                      bool return_inverse = false,
                                                      bool return_counts = false,
                                                      std::optional<int64_t> dim = std::nullopt);

}  // namespace spoolgrad
