#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <tuple>

// The rarer poolings. The batch dimension may be left out.

namespace spoolgrad {

namespace detail {
/// max_unpool over `dims` dimensions.
Tensor max_unpool(const char* operation, int64_t dims, const Tensor& self, const Tensor& indices,
                  IntArrayRef output_size);
/// nn::functional's lp_pool, over as many dimensions as `kernel_size` has values.
Tensor lp_pool(const char* operation, const Tensor& self, double p, IntArrayRef kernel_size,
               IntArrayRef stride, bool ceil_mode);
}  // namespace detail

/// The maxima of as many windows as make up `output_size`, and their indices in their flattened
/// channels.
std::tuple<Tensor, Tensor> adaptive_max_pool1d(const Tensor& self, IntArrayRef output_size);
std::tuple<Tensor, Tensor> adaptive_max_pool2d(const Tensor& self, IntArrayRef output_size);
std::tuple<Tensor, Tensor> adaptive_max_pool3d(const Tensor& self, IntArrayRef output_size);

/// Puts the maxima of a pooling back at their `indices`, among zeros. The indices say all that
/// `stride` and `padding` could, so those are only checked.
Tensor max_unpool2d(const Tensor& self, const Tensor& indices, IntArrayRef output_size);
Tensor max_unpool3d(const Tensor& self, const Tensor& indices, IntArrayRef output_size,
                    IntArrayRef stride, IntArrayRef padding);

}  // namespace spoolgrad
