#include "ops/src/autocast.h"

#include "core/src/weight_copies.h"
#include "ops/src/elementwise/promotion.h"
#include "ops/src/kernels/copy.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

/// to() for a weight, which converts it only if no copy is kept. Each use has an entry of its own,
/// so the tape and the gradients are the same either way.
struct ConvertWeight {
  static constexpr Op op{
      "clone", "x", "y = x, copied", "∇x = ∇y", "The gradient takes the dtype of x.", Op::kCopies};
  static constexpr const char* name = "to";

  Tensor forward(const Tensor& weight, ScalarType dtype) const {
    if (Tensor kept = kept_copy_of(weight, dtype); kept.defined()) return kept;
    const IntArrayRef sizes = weight.sizes();
    Tensor copy = make_tensor(name, sizes, dense_strides_like(sizes, weight.strides()), dtype,
                              weight.device());
    // The copy is kept, so a GPU must make it even after a failed check.
    const kernels::Copy kernel{dtype,
                               weight.dtype(),
                               {},
                               /*initialises=*/true,
                               {sizes, {{sizes, copy.strides()}, {sizes, weight.strides()}}}};
    if (copy.numel() > 0) launch("copy", copy.device(), kernel, {writes(copy), reads(weight)});
    keep_copy_of(weight, copy);
    return copy;
  }
  Tensor backward(Tensor grad) const { return grad; }
};

}  // namespace

ScalarType Autocast::dtype_for(const Tensor& tensor, std::optional<CastRule> rule) const {
  const ScalarType own = tensor.dtype();
  const std::optional<ScalarType> lower = tensor.is_cuda() ? state_.on_cuda : state_.on_cpu;
  const auto [on_cpu, on_cuda] = rule.value_or(rule_);
  const CastRule::Target target = tensor.is_cuda() ? on_cuda : on_cpu;
  if (!lower || target == CastRule::kSame || compute_dtype(own) != kFloat32) return own;
  return target == CastRule::kSixteenBits ? *lower : kFloat32;
}

Tensor Autocast::operator()(const Tensor& tensor) const {
  if (!*this || !tensor.defined()) return tensor;
  const ScalarType dtype = dtype_for(tensor);
  if (dtype == tensor.dtype()) return tensor;
  return may_keep_copy_of(tensor) ? run(ConvertWeight{}, tensor, dtype) : tensor.to(dtype);
}

std::optional<Tensor> Autocast::operator()(const std::optional<Tensor>& tensor) const {
  if (!tensor) return std::nullopt;
  return (*this)(*tensor);
}

std::optional<ScalarType> widened_result(CastRule rule, Inputs inputs) {
  const Autocast cast(rule);
  Promotion promotion;
  bool widens = false;
  for (const Input& input : inputs) {
    if (input.scalar != nullptr) {
      promotion.add(*input.scalar);
    } else if (input.tensor->defined()) {
      promotion.add(input.tensor->impl());
      widens |= cast.dtype_for(*input.tensor) != input.tensor->dtype();
    }
  }
  if (widens && is_16_bit_float(promotion.result())) return kFloat32;
  return std::nullopt;
}

}  // namespace spoolgrad::detail
