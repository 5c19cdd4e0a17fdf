#pragma once

#include <spoolgrad/core/tensor.h>

#include <functional>
#include <tuple>

// Derivatives of a function as a whole. None of these changes a .grad(). With `create_graph` the
// result can be differentiated again.

namespace spoolgrad::autograd {

/// A function from one tensor to another.
using TensorFunction = std::function<Tensor(const Tensor&)>;

/// The derivative of every output element by every input element, of shape [output..., input...].
Tensor jacobian(const TensorFunction& function, const Tensor& input, bool create_graph = false);

/// The second derivatives of a function that returns one number, of shape [input..., input...].
Tensor hessian(const TensorFunction& function, const Tensor& input, bool create_graph = false);

/// The function's value, and its derivative in the direction `tangent`.
std::tuple<Tensor, Tensor> jvp(const TensorFunction& function, const Tensor& input,
                               const Tensor& tangent, bool create_graph = false);

}  // namespace spoolgrad::autograd
