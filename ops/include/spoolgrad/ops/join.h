#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

// New tensors that hold the elements of others in another arrangement. None of them is a view.

namespace spoolgrad {

/// The tensors end to end along `dim`, in their common dtype. Any of shape [0] is skipped.
Tensor cat(TensorList tensors, int64_t dim = 0);
Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim = 0);
/// Another name for cat.
Tensor concat(TensorList tensors, int64_t dim = 0);
Tensor& concat_out(Tensor& out, TensorList tensors, int64_t dim = 0);

/// Tensors of one shape side by side, along a new dimension `dim`.
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor& stack_out(Tensor& out, TensorList tensors, int64_t dim = 0);

/// cat of columns, and of rows. Vectors go end to end in the first, and are rows in the second.
Tensor hstack(TensorList tensors);
Tensor vstack(TensorList tensors);

/// Tensor::repeat, where `dims` may leave out the first dimensions.
Tensor tile(const Tensor& self, IntArrayRef dims);

/// The out= form of Tensor::repeat.
Tensor& repeat_out(Tensor& out, const Tensor& self, IntArrayRef repeats);

/// Each position of `dim` repeated: [a, b] gives [a, a, b, b]. With no `dim`, of the flattened
/// tensor. `output_size`, if given, must be the length that results.
Tensor repeat_interleave(const Tensor& self, int64_t repeats,
                         std::optional<int64_t> dim = std::nullopt,
                         std::optional<int64_t> output_size = std::nullopt);
/// The same with a count for each position. `output_size` spares the host a read of the counts.
Tensor repeat_interleave(const Tensor& self, const Tensor& repeats,
                         std::optional<int64_t> dim = std::nullopt,
                         std::optional<int64_t> output_size = std::nullopt);
/// Each number i, `self[i]` times.
Tensor repeat_interleave(const Tensor& self, std::optional<int64_t> output_size = std::nullopt);
Tensor& repeat_interleave_out(Tensor& out, const Tensor& self,
                              std::optional<int64_t> output_size = std::nullopt);

/// The order reversed along each of `dims`.
Tensor flip(const Tensor& self, IntArrayRef dims);
Tensor& flip_out(Tensor& out, const Tensor& self, IntArrayRef dims);

/// Shifted along `dims`, or as if flattened; what leaves at one end comes in at the other.
Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims = {});
Tensor& roll_out(Tensor& out, const Tensor& self, IntArrayRef shifts, IntArrayRef dims = {});

/// Each matrix with zeros above a diagonal. 0 is the main one, and 1 the next above it.
Tensor tril(const Tensor& self, int64_t diagonal = 0);
Tensor& tril_out(Tensor& out, const Tensor& self, int64_t diagonal = 0);
/// Each matrix with zeros below a diagonal.
Tensor triu(const Tensor& self, int64_t diagonal = 0);
Tensor& triu_out(Tensor& out, const Tensor& self, int64_t diagonal = 0);

/// Of a vector, the square matrix with that diagonal; of a matrix, a copy of the diagonal.
Tensor diag(const Tensor& self, int64_t diagonal = 0);
Tensor& diag_out(Tensor& out, const Tensor& self, int64_t diagonal = 0);

/// With a border of `value`. `pad` gives the widths before and after the last dimension, then the
/// one before it, and so on. A negative width cuts off.
Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value = 0);
Tensor& constant_pad_nd_out(Tensor& out, const Tensor& self, IntArrayRef pad,
                            const Scalar& value = 0);

}  // namespace spoolgrad
