#include "ops/src/elementwise/apply.h"

#include <array>
#include <bit>

#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/map_operation.h"
#include "ops/src/elementwise/promotion.h"
#include "ops/src/kernels/zero_divisor.h"

namespace spoolgrad::detail {
namespace {

using formulas::kMaxInputs;
using kernels::LoopPlan;
using Tensors = SmallVector<TensorRef, kMaxInputs>;

formulas::Kinds kind_of(ScalarType dtype) {
  if (isFloatingType(dtype)) return formulas::kFloating;
  if (isComplexType(dtype)) return formulas::kComplex;
  return dtype == kBool ? formulas::kBoolean : formulas::kInteger;
}

ScalarType accepted_dtype(const Elementwise& operation, ScalarType dtype) {
  if ((operation.accepts & kind_of(dtype)) != 0) return dtype;
  const bool needs_floating =
      (operation.accepts & (formulas::kInteger | formulas::kFloating)) == formulas::kFloating;
  SPOOLGRAD_REQUIRE(needs_floating && isIntegralType(dtype, true), operation.name, dtype,
                    " is not supported; convert the tensor with to()");
  return get_default_dtype();
}

// Integers are computed wide enough for every input, so that a uint8 200 is less than 300.
ScalarType compute_dtype_for(ScalarType dtype, Inputs inputs) {
  const ScalarType compute = compute_dtype(dtype);
  if (compute != kInt32) return compute;
  for (const Input& input : inputs) {
    if (input.tensor ? input.tensor->dtype() == kInt64 : !input.scalar->fits(kInt32)) return kInt64;
  }
  return compute;
}

// A new result is laid out like the first input of its full shape, so a transposed input gives a
// transposed result and both are walked in order. No strides mean row-major.
Dims result_strides(IntArrayRef sizes, TensorRefs tensors) {
  for (const Tensor& tensor : tensors) {
    if (tensor.is_contiguous() && tensor.sizes() == sizes) break;
    if (tensor.sizes() == sizes) return dense_strides_like(sizes, tensor.strides());
  }
  return {};
}

// Most calls have nothing to broadcast or promote: their tensors are contiguous and of one shape,
// device and dtype, float32 or float64, and no number is complex. Returns one of those, or null.
const TensorImpl* uniform_layout(const Elementwise& operation, Inputs inputs) {
  const TensorImpl* model = nullptr;
  for (const Input& input : inputs) {
    if (input.tensor == nullptr) {
      if (input.scalar->isComplex()) return nullptr;
      continue;
    }
    const TensorImpl& tensor = input.tensor->impl(operation.name);
    if (!tensor.contiguous) return nullptr;
    if (model == nullptr) {
      model = &tensor;
    } else if (tensor.dtype != model->dtype || tensor.device != model->device ||
               IntArrayRef(tensor.sizes) != model->sizes) {
      return nullptr;
    }
  }
  const bool floating = model != nullptr && (model->dtype == kFloat32 || model->dtype == kFloat64);
  return floating && (operation.accepts & formulas::kFloating) != 0 ? model : nullptr;
}

void check_divisor(const char* operation, const Input& divisor) {
  if (divisor.scalar != nullptr) {
    if (divisor.scalar->equal(0)) kernels::ZeroDivisor{operation}.fail();
    return;
  }
  const Tensor& tensor = *divisor.tensor;
  const kernels::CheckDivisor check{LoopPlan(tensor.sizes(), {{tensor.sizes(), tensor.strides()}}),
                                    tensor.dtype(), operation};
  launch("check_divisor", tensor.device(), check, {reads(tensor)});
}

[[gnu::noinline]] LoopPlan strided_plan(const TensorImpl& result, Inputs arguments) {
  SmallVector<LoopPlan::Layout, LoopPlan::kMaxOperands> layouts;
  layouts.push_back({result.sizes, result.strides});
  for (const Input& argument : arguments) {
    layouts.push_back(argument.tensor == nullptr
                          ? LoopPlan::Layout{}
                          : LoopPlan::Layout{argument.tensor->sizes(), argument.tensor->strides()});
  }
  return {result.sizes, layouts};
}

// to_element(), without its dispatch for the usual case.
Element constant_of(const Scalar& number, ScalarType dtype) {
  if (dtype != kFloat32 || !number.isFloatingPoint()) return to_element(number, dtype);
  const auto value = static_cast<float>(number.toComplexDouble().real());
  return std::bit_cast<Element>(std::array<float, 4>{value});
}

// The count of arguments is a constant, so that the loop over them is unrolled.
template <int kCount>
[[gnu::noinline]] void launch_with(const Elementwise& operation, int part, ScalarType compute,
                                   const Tensor& result, const Input* arguments) {
  const TensorImpl& written = result.impl();
  if (written.numel == 0) return;
  // One plain loop will do if each operand is contiguous, and whole or a single element.
  kernels::Map map(written.numel, kCount + 1);
  bool flat = written.contiguous;
  map.formula = operation.formula;
  map.part = part;
  map.compute = compute;
  map.dtypes[0] = written.dtype;
  Operand operands[kCount + 1] = {writes(result)};
#pragma GCC unroll 4
  for (int k = 1; k <= kCount; ++k) {
    const Input& argument = arguments[k - 1];
    if (argument.tensor != nullptr) {
      const TensorImpl& tensor = argument.tensor->impl();
      operands[k] = reads(*argument.tensor);
      if (tensor.numel == 1) {
        map.plan.strides[0][k] = 0;
      } else if (tensor.numel != written.numel || !tensor.contiguous) {
        flat = false;
      }
      map.dtypes[k] = tensor.dtype;
    } else {
      map.constants[k] = constant_of(*argument.scalar, compute);
      map.plan.strides[0][k] = 0;
      map.dtypes[k] = compute;
    }
  }
  if (!flat) map.plan = strided_plan(written, {arguments, kCount});
  launch(operation.name, written.device, map, {operands, kCount + 1});
}

}  // namespace

ScalarType promoted_dtype(const char* operation, Inputs inputs) {
  Promotion promotion;
  for (const Input& input : inputs) {
    if (input.tensor != nullptr) {
      promotion.add(input.tensor->impl(operation));
    } else {
      promotion.add(*input.scalar);
    }
  }
  return promotion.result();
}

void launch_map(const Elementwise& operation, int part, ScalarType compute, const Tensor& result,
                Inputs arguments) {
  static constexpr std::array kLaunchers = {launch_with<1>, launch_with<2>, launch_with<3>,
                                            launch_with<4>};
  static_assert(kLaunchers.size() + 1 == LoopPlan::kMaxOperands);
  kLaunchers[arguments.size() - 1](operation, part, compute, result, arguments.data());
}

namespace {

// The first GPU that one of the tensors is on, or else the CPU.
Device working_device(const char* operation, TensorRefs tensors) {
  Device device = kCPU;
  for (const Tensor& tensor : tensors) {
    const Device own = tensor.impl(operation).device;
    if (device.is_cpu()) device = own;
  }
  return device;
}

// Handles strides, broadcasting, promotion, devices, and writes to an existing tensor.
[[gnu::noinline]] Tensor apply_in_general(const Elementwise& operation, Inputs inputs,
                                          Destination destination,
                                          std::optional<ScalarType> dtype) {
  const char* name = operation.name;
  Tensors tensors;
  for (const Input& input : inputs) {
    if (input.tensor != nullptr) tensors.emplace_back(*input.tensor);
  }
  // As in PyTorch, a 0-dim tensor on the CPU may stand beside tensors on a GPU. It is sent there.
  const Device gpu = working_device(name, tensors);
  for (size_t i = 0; gpu.is_cuda() && i < inputs.size(); ++i) {
    const Tensor* input = inputs[i].tensor;
    if (input == nullptr || input->is_cuda() || input->dim() > 0) continue;
    const Tensor sent = input->to(gpu);
    SmallVector<Input, kMaxInputs> changed = inputs;
    changed[i] = sent;
    return apply_in_general(operation, changed, destination, dtype);
  }
  const Device device = common_device(name, tensors);
  IntArrayRef sizes = tensors[0].get().sizes();
  Dims broadcast;
  for (const Tensor& tensor : tensors) {
    if (tensor.sizes() != sizes) sizes = broadcast = broadcast_sizes(name, sizes, tensor.sizes());
  }
  const ScalarType common =
      accepted_dtype(operation, dtype ? *dtype : promoted_dtype(name, inputs));
  const ScalarType compute = compute_dtype_for(common, inputs);
  SPOOLGRAD_REQUIRE(destination.kind != Destination::kInPlace ||
                        operation.gives != formulas::kRealResult || !isComplexType(common),
                    name,
                    "the result for a complex tensor is real, so it cannot replace it in place");

  // A bool result has no gradient, unless it replaces the values of a tensor that had one.
  const bool has_gradient =
      operation.gives != formulas::kBoolResult ||
      (destination.kind == Destination::kInPlace && destination.tensor->requires_grad());
  const bool recorded = has_gradient && is_recorded(tensors);
  Saves saves = kNothing;
  for (size_t i = 0; recorded && i < inputs.size(); ++i) {
    if (inputs[i].tensor && inputs[i].tensor->requires_grad()) saves |= operation.saves[i];
  }
  Write write(name, destination, recorded ? TensorRefs(tensors) : TensorRefs(), sizes,
              result_dtype(operation, common), device, Write::kAnyStridesAndDtype,
              result_strides(sizes, tensors));
  if (operation.divides && isIntegralType(common, true) && write.target().numel() > 0) {
    check_divisor(name, inputs[1]);
  }

  // Copy an input that the kernel would overwrite before reading it, or that backward will read.
  Tensor copies[kMaxInputs];
  SmallVector<Input, kMaxInputs> arguments = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* input = inputs[i].tensor;
    if (input == nullptr || !write.overwrites(*input)) continue;
    if ((saves >> i & 1U) != 0 || !same_elements(*input, write.target())) {
      arguments[i] = copies[i] = write.unaliased(*input);
    }
  }
  const AutoGradMode recording(recorded);
  return run(MapOperation(operation, compute), inputs, &write, Inputs(arguments)).result;
}

// Rounds the inputs to their common dtype first, if that is a 16-bit float.
[[gnu::noinline]] Tensor apply_comparison(const Elementwise& operation, Inputs inputs,
                                          Destination destination,
                                          std::optional<ScalarType> dtype) {
  const ScalarType common = dtype ? *dtype : promoted_dtype(operation.name, inputs);
  if (!is_16_bit_float(common)) return apply_in_general(operation, inputs, destination, dtype);
  Tensor tensors[kMaxInputs];
  Scalar scalars[kMaxInputs];
  SmallVector<Input, kMaxInputs> rounded = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].scalar != nullptr) {
      rounded[i] = scalars[i] = from_element(to_element(*inputs[i].scalar, common).bytes, common);
    } else if (inputs[i].tensor->dtype() != common) {
      rounded[i] = tensors[i] = inputs[i].tensor->to(common);
    }
  }
  return apply_in_general(operation, rounded, destination, common);
}

}  // namespace

Tensor apply(const Elementwise& operation, Inputs inputs, Destination destination,
             std::optional<ScalarType> dtype) {
  const TensorImpl* model = uniform_layout(operation, inputs);
  if (model == nullptr || destination.kind != Destination::kNew ||
      (dtype && dtype != model->dtype)) {
    return (operation.compares ? apply_comparison : apply_in_general)(operation, inputs,
                                                                      destination, dtype);
  }
  return run(MapOperation(operation, model->dtype), inputs, model);
}

void add_elements(const Tensor& to, const Tensor& from) {
  launch_map(kElementwise<formulas::Add>, kernels::Map::kForward, compute_dtype(to.dtype()), to,
             {to, from});
}

}  // namespace spoolgrad::detail
