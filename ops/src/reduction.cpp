#include "ops/src/reduction.h"

#include <algorithm>
#include <cmath>

#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"

namespace spoolgrad::detail {
namespace {

/// Elements at an even spacing: one reduced dimension, or several that memory lets merge.
struct Run {
  int64_t length = 1;
  int64_t stride = 0;
};

/// Takes the most tightly spaced run out of `sizes`, of the dimensions that differ from `kept`.
Run take_run(Dims& sizes, const Dims& strides, const Dims& kept) {
  Run run;
  while (true) {
    const size_t none = sizes.size();
    size_t next = none;
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] != kept[d] && (next == none || strides[d] <= strides[next])) next = d;
    }
    if (next == none) return run;
    if (run.length == 1) run.stride = strides[next];
    if (strides[next] != run.stride * run.length) return run;
    run.length *= std::exchange(sizes[next], 1);
  }
}

}  // namespace

ReducedShape::ReducedShape(const char* operation, const Tensor& input, IntArrayRef dims,
                           bool keepdim)
    : kept(input.impl(operation).sizes) {
  SmallVector<bool, 8> reduced(std::max<size_t>(kept.size(), 1), dims.empty());
  for (const int64_t dim : dims) {
    const int64_t d = wrap_dim(operation, dim, input);
    SPOOLGRAD_CHECK(!reduced[d], operation, ": dimension ", d, " appears twice in ", dims);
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

// The kernel folds one run. Dimensions that do not merge into one take a pass each, and every pass
// leaves a smaller tensor to the next.
Tensor reduce(const char* operation, Fold fold, const Tensor& input, const ReducedShape& shape,
              double divisor) {
  const TensorImpl& source = input.impl();
  if (source.numel == 0) {
    Tensor result = make_tensor(operation, shape.result, source.dtype, source.device);
    if (result.numel() > 0) result.fill_(divisor == 0 ? NAN : fold == Fold::kProduct ? 1 : 0);
    return result;
  }

  Dims sizes = source.sizes;
  const Run run = take_run(sizes, source.strides, shape.kept);
  const bool is_last = IntArrayRef(sizes) == shape.kept;
  const kernels::Reduce kernel{
      .kept =
          kernels::LoopPlan(sizes, {{sizes, source.strides}, {sizes, contiguous_strides(sizes)}}),
      .length = run.length,
      .stride = run.stride,
      .divisor = is_last ? divisor : 1,
      .fold = fold,
      .dtype = source.dtype};
  const bool has_adjacent = run.stride == 1 || kernel.kept.strides[0][0] == 1;
  if (!has_adjacent && kernel.kept.numel > 1) {
    return reduce(operation, fold, row_major(input), shape, divisor);
  }

  Tensor result =
      make_tensor(operation, is_last ? shape.result : sizes, source.dtype, source.device);
  launch(operation, source.device, kernel, {reads(input), writes(result)});
  if (is_last) return result;
  return reduce(operation, fold == Fold::kSumOfSquares ? Fold::kSum : fold, result, shape, divisor);
}

Tensor row_major(const Tensor& tensor) {
  return !tensor.defined() || tensor.is_contiguous() ? tensor : make_alias(tensor).contiguous();
}

void check_ordered(const char* operation, const Tensor& input) {
  const ScalarType dtype = input.impl(operation).dtype;
  SPOOLGRAD_CHECK(!isComplexType(dtype), operation, ": ", dtype,
                  " numbers have no order; take abs() or real() first");
}

void record_selection(const char* operation, const Tensor& input, int64_t dim, const Tensor& values,
                      const Tensor& indices) {
  Entry* entry = record(operation, {input}, values, [dim](Step& step) {
    const size_t rank = step.input().sizes.size();
    if (rank == 0) return step.grad();
    const auto with_dim = [&](const Tensor& t) {
      return t.sizes().size() < rank ? t.unsqueeze(dim) : t;
    };
    return step.input().zeros().scatter(dim, with_dim(step.saved()), with_dim(step.grad()));
  });
  if (entry) entry->save(indices);
}

}  // namespace spoolgrad::detail
