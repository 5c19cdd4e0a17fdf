#include "nn/src/extra/training/flat_parameters.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/views.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "nn/src/optim/numbering.h"

namespace spoolgrad::detail {
namespace {

Tensor real_parts(const Tensor& x) { return x.is_complex() ? view_as_real(x) : x; }

}  // namespace

FlatParameters::FlatParameters(const char* operation,
                               const std::vector<optim::OptimizerParamGroup>& groups)
    : operation_(operation), parameters_(Numbering(operation, groups).parameters) {
  const Device device = parameters_.front().device();
  ScalarType widest = kFloat32;
  for (const Tensor& parameter : parameters_) {
    const ScalarType dtype = toRealValueType(parameter.dtype());
    SPOOLGRAD_REQUIRE(dtype == kFloat32 || dtype == kFloat64, operation, "a parameter ",
                      parameter.sizes(), " is of ", parameter.dtype(), ", but the curvature needs ",
                      "the digits of float32 at least; convert it");
    SPOOLGRAD_REQUIRE(parameter.device() == device, operation, "the parameters are on ", device,
                      " and on ", parameter.device(), "; move them to one device");
    if (dtype == kFloat64) widest = dtype;
    lengths_.push_back(parameter.numel() * (parameter.is_complex() ? 2 : 1));
    length_ += lengths_.back();
  }
  options_ = TensorOptions(device).dtype(widest);
}

Tensor FlatParameters::gradient() const {
  std::vector<Tensor> parts;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Tensor& parameter = parameters_[i];
    const Tensor& grad = parameter.grad();
    if (!grad.defined()) {
      parts.push_back(zeros({lengths_[i]}, options_));
      continue;
    }
    SPOOLGRAD_REQUIRE(grad.is_same_size(parameter) && grad.dtype() == parameter.dtype(), operation_,
                      "a parameter ", parameter.sizes(), " of ", parameter.dtype(),
                      " has a gradient ", grad.sizes(), " of ", grad.dtype(), "; they must agree");
    parts.push_back(real_parts(grad).reshape({lengths_[i]}).to(options_));
  }
  return cat(parts);
}

void FlatParameters::move(double distance, const Tensor& direction) const {
  int64_t start = 0;
  for (size_t i = 0; i < parameters_.size(); start += lengths_[i++]) {
    // The history would go on moving a parameter that has been frozen since.
    if (!parameters_[i].requires_grad() && !parameters_[i].grad().defined()) continue;
    const Tensor target = real_parts(parameters_[i]);
    target.add_(direction.narrow(0, start, lengths_[i]).view(target.sizes()), distance);
  }
}

std::vector<Tensor> FlatParameters::copy_values() const {
  std::vector<Tensor> values;
  values.reserve(parameters_.size());
  for (const Tensor& parameter : parameters_) {
    check_writable(operation_, Destination::in_place(parameter), {});
    values.push_back(parameter.clone());
  }
  return values;
}

void FlatParameters::restore(const std::vector<Tensor>& values) const {
  for (size_t i = 0; i < parameters_.size(); ++i) parameters_[i].copy_(values[i]);
}

}  // namespace spoolgrad::detail
