#include "ops/src/extra/special/rare_function.h"

#include <spoolgrad/ops/creation.h>

#include "ops/src/elementwise/apply.h"

namespace spoolgrad::detail {
namespace {

/// The shape of the result, and its device.
struct Placement {
  Placement(const char* operation, Inputs inputs) {
    for (const Input& input : inputs) {
      if (input.tensor == nullptr) continue;
      const TensorImpl& tensor = input.tensor->impl(operation);
      sizes = broadcast_sizes(operation, sizes, tensor.sizes);
      if (device.is_cpu()) device = tensor.device;
    }
    // As in PyTorch, a 0-dim tensor on the CPU may stand beside a tensor on a GPU.
    for (const Input& input : inputs) {
      if (input.tensor == nullptr || input.tensor->device() == device) continue;
      if (input.tensor->is_cuda() || input.tensor->dim() > 0) {
        fail_mixed_devices(operation, inputs[0].tensor->device(), inputs[1].tensor->device());
      }
    }
  }

  Dims sizes;
  Device device = kCPU;
};

}  // namespace

ScalarType checked_common_dtype(const char* operation, Inputs inputs) {
  [[maybe_unused]] const Placement checked(operation, inputs);
  return promoted_dtype(operation, inputs);
}

FloatingArguments::FloatingArguments(const char* operation, Inputs inputs, Accepts accepts)
    : dtype(promoted_dtype(operation, inputs)) {
  SPOOLGRAD_REQUIRE(accepts == kAlsoComplex || !isComplexType(dtype), operation, dtype,
                    " is not supported; take real() or abs() first");
  if (isIntegralType(dtype, true)) dtype = get_default_dtype();
  const Placement placement(operation, inputs);
  const TensorOptions options = TensorOptions(compute_dtype(dtype)).device(placement.device);
  const auto prepared = [&](const Input& input) {
    const Tensor value = input.tensor ? input.tensor->to(options.device(), options.dtype())
                                      : scalar_tensor(*input.scalar, options);
    return value.sizes() == placement.sizes ? value : value.expand(placement.sizes);
  };
  x = prepared(inputs[0]);
  if (inputs.size() > 1) y = prepared(inputs[1]);
}

Tensor compute_special(const char* operation, kernels::Special::Function function, int64_t order,
                       const Tensor& x, const Tensor& y) {
  Tensor result = make_tensor(operation, x.sizes(), x.dtype(), x.device());
  if (result.numel() == 0) return result;
  const Tensor first = row_major(x), second = row_major(y);
  launch(operation, x.device(), kernels::Special{function, x.dtype(), order, x.numel()},
         {writes(result), reads(first), reads(second)});
  return result;
}

}  // namespace spoolgrad::detail
