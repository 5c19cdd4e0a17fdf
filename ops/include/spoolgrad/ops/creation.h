#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/detail/tensor_literal.h>

#include <functional>
#include <string_view>
#include <vector>

// New tensors. Unless the options say otherwise they have the default dtype, are on the CPU, and
// need no gradient.

namespace spoolgrad {

/// A copy of a number, a vector, or nested braces such as `{{1, 2}, {3, 4}}`. Unless the options
/// give a dtype, `int` and `long` become int64, and `float` and `double` the default.
Tensor tensor(const detail::TensorLiteral& values, TensorOptions options = {});

/// A tensor over the caller's memory, with no copy. The memory must outlive the tensor and its
/// views; `deleter`, if given, is called with `data` when the last of them is gone.
Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, TensorOptions options = {});

/// A tensor whose elements are not initialised.
Tensor empty(IntArrayRef size, TensorOptions options = {});
Tensor empty_strided(IntArrayRef size, IntArrayRef stride, TensorOptions options = {});
Tensor& empty_out(Tensor& out, IntArrayRef size);

/// All zeros.
Tensor zeros(IntArrayRef size, TensorOptions options = {});
Tensor& zeros_out(Tensor& out, IntArrayRef size);
/// All ones.
Tensor ones(IntArrayRef size, TensorOptions options = {});
Tensor& ones_out(Tensor& out, IntArrayRef size);
/// All `fill_value`, whose kind chooses the dtype: bool, int64, floating or complex.
Tensor full(IntArrayRef size, const Scalar& fill_value, TensorOptions options = {});
Tensor& full_out(Tensor& out, IntArrayRef size, const Scalar& fill_value);
/// A 0-dim tensor.
Tensor scalar_tensor(const Scalar& value, TensorOptions options = {});

/// The same with the shape, dtype, device and order in memory of `self`.
Tensor empty_like(const Tensor& self, TensorOptions options = {});
Tensor zeros_like(const Tensor& self, TensorOptions options = {});
Tensor ones_like(const Tensor& self, TensorOptions options = {});
Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options = {});
Tensor& empty_like_out(Tensor& out, const Tensor& self);
Tensor& zeros_like_out(Tensor& out, const Tensor& self);
Tensor& ones_like_out(Tensor& out, const Tensor& self);
Tensor& full_like_out(Tensor& out, const Tensor& self, const Scalar& fill_value);

/// `n` rows of `m` columns (or of `n`), with ones on the diagonal and zeros elsewhere.
Tensor eye(int64_t n, TensorOptions options = {});
Tensor eye(int64_t n, int64_t m, TensorOptions options = {});
Tensor& eye_out(Tensor& out, int64_t n);
Tensor& eye_out(Tensor& out, int64_t n, int64_t m);

/// From `start` (or 0) in steps of `step` (or 1), stopping before `end`. By default int64 if all
/// three are integers.
Tensor arange(const Scalar& end, TensorOptions options = {});
Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options = {});
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              TensorOptions options = {});
Tensor& arange_out(Tensor& out, const Scalar& end);
Tensor& arange_out(Tensor& out, const Scalar& start, const Scalar& end, const Scalar& step);

/// `steps` evenly spaced values from `start` to `end`, both included.
Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions options = {});
Tensor& linspace_out(Tensor& out, const Scalar& start, const Scalar& end, int64_t steps);

/// Complex numbers from their parts, which are broadcast. Both are float32, or both float64.
Tensor complex(const Tensor& real, const Tensor& imag);
Tensor& complex_out(Tensor& out, const Tensor& real, const Tensor& imag);

/// Coordinate grids, as views: result k varies along dimension k as `tensors[k]` does. With the
/// indexing "xy" instead of "ij", the first two dimensions are swapped.
std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing = "ij");

}  // namespace spoolgrad
