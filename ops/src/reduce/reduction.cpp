#include "ops/src/reduce/reduction.h"

#include <algorithm>
#include <cmath>

namespace spoolgrad::detail {

using kernels::LoopPlan;

namespace {

kernels::Reduce reduce_kernel(const Tensor& input, const ReducedShape& shape,
                              const kernels::Folding& folding) {
  const TensorImpl& source = input.impl();
  // Reducing the rows of a contiguous matrix, as for the gradient of a bias, needs no search for
  // loops.
  int64_t columns = 1;
  for (size_t d = shape.kept.size(); d-- > 0 && shape.kept[d] != 1;) columns *= shape.kept[d];
  const bool rows = source.contiguous && shape.count > 1 && shape.count * columns == source.numel;
  kernels::Reduce kernel{
      rows ? LoopPlan(columns, 2) : shape.kept_loops(input),
      rows ? LoopPlan(shape.count, 1) : shape.reduced_loops(input, LoopPlan::kAnyOrder),
      source.dtype, folding};
  if (rows) kernel.reduced.strides[0][0] = columns;
  return kernel;
}

}  // namespace

ReducedShape::ReducedShape(const char* operation, const Tensor& input, IntArrayRef dims,
                           bool keepdim)
    : kept(input.impl(operation).sizes) {
  SmallVector<bool, 8> reduced(std::max<size_t>(kept.size(), 1), dims.empty());
  for (const int64_t dim : dims) {
    const int64_t d = wrap_dim(operation, dim, input);
    SPOOLGRAD_REQUIRE(!reduced[d], operation, "dimension ", d, " appears twice in ", dims);
    reduced[d] = true;
  }
  for (size_t d = 0; d < kept.size(); ++d) {
    if (reduced[d]) count *= std::exchange(kept[d], 1);
    if (keepdim || !reduced[d]) result.push_back(kept[d]);
  }
}

ReducedShape::ReducedShape(const Tensor& input, IntArrayRef sizes)
    : kept(input.dim() - sizes.size(), 1), result(sizes) {
  kept.append(sizes);
  for (size_t d = 0; d < kept.size(); ++d) {
    if (kept[d] == 1) count *= input.impl().sizes[d];
  }
}

LoopPlan ReducedShape::kept_loops(const Tensor& input) const {
  return {kept, {{kept, input.strides()}, {kept, contiguous_strides(kept)}}};
}

LoopPlan ReducedShape::reduced_loops(const Tensor& input, LoopPlan::Order order) const {
  Dims sizes = input.sizes();
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (kept[d] != 1) sizes[d] = 1;
  }
  return {sizes, {{sizes, input.strides()}}, order};
}

Tensor reduce(const char* operation, const Tensor& input, const ReducedShape& shape,
              const kernels::Folding& folding, const PerResult& numbers) {
  const TensorImpl& source = input.impl();
  Tensor result = make_tensor(operation, shape.result, folding.result, source.device);
  if (source.numel > 0) {
    launch(
        operation, source.device, reduce_kernel(input, shape, folding),
        {reads(input), writes(result), reads(numbers.a), reads(numbers.b), writes(numbers.scales)});
  } else if (result.numel() > 0) {
    result.fill_(folding.divisor == 0 ? NAN : folding.fold == Fold::kProduct ? 1 : 0);
    if (numbers.scales.defined()) numbers.scales.fill_(1);
  }
  return result;
}

void check_fractional(const char* operation, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true), operation,
                    "the input must be floating or complex, not ", dtype,
                    "; convert it with to(kFloat32)");
}

void check_ordered(const char* operation, const Tensor& input) {
  const ScalarType dtype = input.impl(operation).dtype;
  SPOOLGRAD_REQUIRE(!isComplexType(dtype), operation, dtype,
                    " numbers have no order; take abs() or real() first");
}

Tensor gradient_of_selected(const Step& step, int64_t dim) {
  const size_t rank = step.input().sizes.size();
  if (rank == 0) return step.grad();
  const auto with_dim = [&](const Tensor& t) {
    return t.sizes().size() < rank ? t.unsqueeze(dim) : t;
  };
  return step.input().zeros().scatter(dim, with_dim(step.saved()), with_dim(step.grad()));
}

}  // namespace spoolgrad::detail
