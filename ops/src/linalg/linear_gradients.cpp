#include "ops/src/linalg/linear_gradients.h"

#include <algorithm>

#include "ops/src/kernels/matrix.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

using kernels::SmallProducts;

kernels::MatrixProduct::Strides matrix_strides(const Tensor& matrix, bool transposed) {
  if (!matrix.defined()) return {0, 0};
  return {matrix.stride(transposed ? 1 : 0), matrix.stride(transposed ? 0 : 1)};
}

/// A product for each input of the step. The first of its factors may be undefined, for ones.
class GradientProducts {
 public:
  explicit GradientProducts(Step& step) : step_(step), kernel_{step.grad().dtype(), {}} {}

  void add(size_t input, const Tensor& x, bool transpose_x, const Tensor& y, bool transpose_y) {
    SmallProducts::Shape& shape = kernel_.shapes[input];
    shape = {.m = x.defined() ? x.size(transpose_x ? 1 : 0) : 1,
             .n = y.size(transpose_y ? 0 : 1),
             .k = y.size(transpose_y ? 1 : 0),
             .a = matrix_strides(x, transpose_x),
             .b = matrix_strides(y, transpose_y),
             .adds = false};
    Operand out = earlier_sum(input);
    shape.adds = out.storage != nullptr;
    if (!shape.adds) {
      step_.give(input, make_tensor(kName, step_.input(input).sizes, kernel_.dtype, y.device()));
      out = writes(step_.given(input));
    }
    std::ranges::copy(std::array{out, reads(x), reads(y)}, operands_ + 3 * input);
  }

  void launch() const { launch_on_gpu(kName, step_.grad().device(), kernel_, operands_); }

 private:
  static constexpr const char* kName = "linear_backward";

  /// The gradients that the input has had so far, if the kernel can add to them. No handle is kept,
  /// or the pass would copy the sum for the next input that shares it.
  Operand earlier_sum(size_t input) const {
    if (is_16_bit_float(kernel_.dtype) || any_observer(&Observer::checks_values)) return {};
    const Tensor sum = step_.sum_so_far(input);
    if (!sum.defined() || !sum.is_contiguous()) return {};
    const auto is_it = [&](const Operand& it) { return it.storage == sum.impl().storage.get(); };
    return std::ranges::any_of(operands_, is_it) ? Operand() : updates(sum);
  }

  Step& step_;
  SmallProducts kernel_;
  Operand operands_[3 * SmallProducts::kCount];
};

bool suits_one_launch(const Step& step, bool transpose_b) {
  const Tensor& grad = step.grad();
  if (!grad.is_cuda() || grad.is_complex() || grad.numel() == 0) return false;
  if (!step.needs(1) || step.input(1).sizes.size() != 2) return false;
  const int64_t outputs = grad.size(-1);
  const int64_t inputs = step.input(1).sizes[transpose_b ? 1 : 0];
  const int64_t rows = grad.numel() / outputs;
  if constexpr (kHasCuda) {
    return inputs > 0 && cuda::is_small_product(grad.device(), inputs, outputs, rows) &&
           (!step.needs(0) || cuda::is_small_product(grad.device(), rows, inputs, outputs));
  }
  return false;
}

}  // namespace

bool give_linear_gradients(Step& step, bool transpose_b) {
  if (!suits_one_launch(step, transpose_b)) return false;
  const Tensor grad = step.grad().flatten(0, -2);
  const Tensor a = step.saved(0).flatten(0, -2);
  const Tensor b = step.needs(0) ? step.saved(1) : Tensor();

  GradientProducts products(step);
  if (step.needs(0)) products.add(0, grad, false, b, !transpose_b);
  transpose_b ? products.add(1, grad, true, a, false) : products.add(1, a, true, grad, false);
  if (step.needs(2) && IntArrayRef(step.input(2).sizes) == grad.size(1)) {
    products.add(2, Tensor(), false, grad, false);
  } else if (step.needs(2)) {
    step.give(2, step.grad());
  }
  products.launch();
  return true;
}

}  // namespace spoolgrad::detail
