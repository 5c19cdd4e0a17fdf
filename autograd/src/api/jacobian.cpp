#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/autograd/functional.h>
#include <spoolgrad/autograd/grad_mode.h>

namespace spoolgrad::autograd {
namespace {

// The tensor to differentiate with respect to. It is detached from `input` unless the result must
// be differentiable too.
Tensor variable_for(const char* operation, const Tensor& input, bool create_graph) {
  SPOOLGRAD_REQUIRE(isFloatingType(input.impl(operation).dtype), operation,
                    "the input must be real and floating, not ", input.dtype());
  return create_graph && input.requires_grad() ? input.clone() : input.detach().requires_grad_();
}

// The gradient of `output` weighted by `weights`; zeros if it does not depend on `input`.
Tensor vector_jacobian(const Tensor& output, const Tensor& input, const Tensor& weights,
                       bool create_graph) {
  Tensor found;
  if (output.requires_grad())
    found = grad({output}, {input}, {weights}, true, create_graph, true)[0];
  return found.defined() ? found : input.new_zeros(input.sizes());
}

Tensor real_output(const char* operation, const TensorFunction& function, const Tensor& x) {
  Tensor y = function(x);
  SPOOLGRAD_REQUIRE(isFloatingType(y.impl(operation).dtype), operation,
                    "the function must return a real floating tensor, not ", y.dtype());
  return y;
}

// One backward pass for each element of `y`.
Tensor rows_of(const Tensor& y, const Tensor& x, bool create_graph) {
  const Tensor rows = x.new_zeros({y.numel(), x.numel()});
  for (int64_t i = 0; i < y.numel(); ++i) {
    const Tensor one_hot = y.new_zeros(y.sizes());
    one_hot.view(-1)[i] = 1;
    rows[i] = vector_jacobian(y, x, one_hot, create_graph).reshape(-1);
  }
  detail::Dims shape = y.sizes();
  shape.append(x.sizes());
  return rows.view(shape);
}

}  // namespace

Tensor jacobian(const TensorFunction& function, const Tensor& input, bool create_graph) {
  const AutoGradMode recording(true);
  const Tensor x = variable_for("jacobian", input, create_graph);
  return rows_of(real_output("jacobian", function, x), x, create_graph);
}

Tensor hessian(const TensorFunction& function, const Tensor& input, bool create_graph) {
  const AutoGradMode recording(true);
  const Tensor x = variable_for("hessian", input, create_graph);
  const Tensor y = real_output("hessian", function, x);
  SPOOLGRAD_REQUIRE(y.numel() == 1, "hessian", "the function must return one number, not ",
                    y.sizes());
  return rows_of(vector_jacobian(y, x, y.new_ones(y.sizes()), true), x, create_graph);
}

std::tuple<Tensor, Tensor> jvp(const TensorFunction& function, const Tensor& input,
                               const Tensor& tangent, bool create_graph) {
  const AutoGradMode recording(true);
  const Tensor x = variable_for("jvp", input, create_graph);
  SPOOLGRAD_REQUIRE(x.sizes() == tangent.impl("jvp").sizes, "jvp", "the tangent ", tangent.sizes(),
                    " must have the shape of the input ", x.sizes());
  const Tensor y = real_output("jvp", function, x);
  // Backward gives uᵀJ, which is linear in u; so its gradient by u, weighted by v, is Jv.
  const Tensor u = y.new_zeros(y.sizes()).requires_grad_();
  const Tensor product = vector_jacobian(vector_jacobian(y, x, u, true), u, tangent, create_graph);
  return {create_graph ? y : y.detach(), product};
}

}  // namespace spoolgrad::autograd
