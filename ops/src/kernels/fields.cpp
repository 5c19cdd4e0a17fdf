#include "core/src/fields.h"

#include "ops/src/kernels/attention.h"
#include "ops/src/kernels/convolution.h"
#include "ops/src/kernels/copy.h"
#include "ops/src/kernels/distance.h"
#include "ops/src/kernels/indexing.h"
#include "ops/src/kernels/join.h"
#include "ops/src/kernels/linalg.h"
#include "ops/src/kernels/loss.h"
#include "ops/src/kernels/map.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/kernels/max_pool.h"
#include "ops/src/kernels/norm.h"
#include "ops/src/kernels/optimizer.h"
#include "ops/src/kernels/optimizer_formulas.h"
#include "ops/src/kernels/probability_check.h"
#include "ops/src/kernels/random.h"
#include "ops/src/kernels/ranges.h"
#include "ops/src/kernels/recurrent.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/require.h"
#include "ops/src/kernels/resample.h"
#include "ops/src/kernels/softmax.h"
#include "ops/src/kernels/sort.h"
#include "ops/src/kernels/special.h"

// The members of each kernel's arguments, in order. A struct comes before those that hold it.

namespace spoolgrad::detail {

// These leave some of their members unset, or hold elements of any dtype.

template <>
void list_fields(const kernels::LoopPlan& arguments, Fields& fields) {
  const auto& [dims, operand_count, numel, sizes, strides] = arguments;
  fields.add("the number of elements, dims, operand_count", numel, dims, operand_count);
  for (int dim = 0; dim < dims; ++dim) {
    fields.add("a size", sizes[dim]);
    for (int k = 0; k < operand_count; ++k) fields.add("a stride", strides[dim][k]);
  }
}

template <>
void list_fields(const kernels::Map& arguments, Fields& fields) {
  const auto& [formula, part, compute, dtypes, constants, plan] = arguments;
  fields.formula = formula;
  fields.add("plan, part, the dtype", plan, part, compute);
  for (int k = 0; k < plan.operand_count; ++k) {
    fields.add("a dtype", dtypes[k]);
    if (!fields.has_operand(k)) fields.add_element("a number", constants[k], compute);
  }
}

template <>
void list_fields(const kernels::Copy& arguments, Fields& fields) {
  const auto& [to, from, constant, initialises, plan] = arguments;
  fields.add("plan, the dtype, the source's dtype, initialises", plan, to, from, initialises);
  fields.add_element("the value", constant, to);
}

SPOOLGRAD_FIELDS(kernels::MatrixProduct::Strides, row_stride, column_stride)

template <>
void list_fields(const kernels::MatrixProduct& arguments, Fields& fields) {
  const auto& [dtype, m, n, k, strides, batch, scaled, alpha, beta, overwrites, of_plan] =
      arguments;
  fields.add("dtype, m, n, k, strides, batch, overwrites", dtype, m, n, k, strides, batch,
             overwrites);
  const ScalarType wide = compute_dtype(dtype);
  fields.add_element("alpha", scaled ? alpha : to_element(1, wide), wide);
  fields.add_element("beta", scaled ? beta : to_element(1, wide), wide);
}

template <>
void list_fields(const kernels::ParameterList& arguments, Fields& fields) {
  const auto& [dtype, count, numel] = arguments;
  fields.add("dtype, the number of parameters", dtype, count);
  for (int i = 0; i < count; ++i) fields.add("a size", numel[i]);
}

// These hold only the words of a message.

template <>
void list_fields(const kernels::OperationName& /*arguments*/, Fields& /*fields*/) {}
template <>
void list_fields(const kernels::Require::Unmet& /*arguments*/, Fields& /*fields*/) {}

SPOOLGRAD_FIELDS(kernels::Axis, outer_size, length, inner_size)
SPOOLGRAD_FIELDS(kernels::Slide, input_size, output_size, kernel_size, stride, padding, dilation)

SPOOLGRAD_FIELDS(kernels::HeadStrides, batch_stride, head_stride, row_stride)
SPOOLGRAD_FIELDS(kernels::AttentionMask, mask_kind, rows, column_stride)
SPOOLGRAD_FIELDS(kernels::AttentionDropout, dropout_threshold, dropout_gain)
SPOOLGRAD_FIELDS(kernels::Attention, dtype, batch, heads, queries, keys, key_width, value_width,
                 result, query, key, value, masks, is_causal, scale, dropout, workers, uses_blas)
SPOOLGRAD_FIELDS(kernels::AttentionBackward, forward, result, query, key, value)
SPOOLGRAD_FIELDS(kernels::AttentionDropoutFactors, dtype, queries, keys, dropout)

SPOOLGRAD_FIELDS(kernels::Convolution, computed, dtype, batch, groups, inputs, outputs, rows,
                 columns)
SPOOLGRAD_FIELDS(kernels::MaxPool, dtype, planes, rows, columns)
SPOOLGRAD_FIELDS(kernels::MaxPoolBackward, forward)
SPOOLGRAD_FIELDS(kernels::Sources, kind, slide, scale)
SPOOLGRAD_FIELDS(kernels::Resample, rows, columns, divisor, adjoint, dtype, planes)

SPOOLGRAD_FIELDS(kernels::IndexedAxis, size, stride)
SPOOLGRAD_FIELDS(kernels::CheckIndices, plan, size, counts_from_end, operation, dim)
SPOOLGRAD_FIELDS(kernels::Locate, plan, axis, adds)
SPOOLGRAD_FIELDS(kernels::Take, plan, axis, dtype)
SPOOLGRAD_FIELDS(kernels::CheckedTake, take, counts_from_end, operation, dim)
SPOOLGRAD_FIELDS(kernels::Put, plan, axis, dtype, accumulate)
SPOOLGRAD_FIELDS(kernels::CountTrue, numel)
SPOOLGRAD_FIELDS(kernels::ListTrue, count, rank, sizes)

template <>
void list_fields(const Device& arguments, Fields& fields) {
  fields.add("is_cuda, the device", arguments.is_cuda(), arguments.index());
}
SPOOLGRAD_FIELDS(kernels::Transfer, bytes, to, from, overwrites, is_pinned, non_blocking)
SPOOLGRAD_FIELDS(kernels::ClearTriangle, matrices, rows, columns, element_size, diagonal, above)
SPOOLGRAD_FIELDS(kernels::TotalRepeats, length, output_size)
SPOOLGRAD_FIELDS(kernels::ListRepeats, length, total)
SPOOLGRAD_FIELDS(kernels::Ramp<int64_t>, dtype, count, stride, step, start, start_place)
SPOOLGRAD_FIELDS(kernels::Ramp<double>, dtype, count, stride, step, start, start_place)
SPOOLGRAD_FIELDS(kernels::Sort, axis, count, descending, dtype)

SPOOLGRAD_FIELDS(kernels::SmallProducts::Shape, m, n, k, a, b, adds)
SPOOLGRAD_FIELDS(kernels::SmallProducts, dtype, shapes)
SPOOLGRAD_FIELDS(kernels::Cross, dtype, strides, vectors)
SPOOLGRAD_FIELDS(kernels::LuFactor, dtype, n, count)
SPOOLGRAD_FIELDS(kernels::LuSolve, dtype, n, columns, transposed, batch)
SPOOLGRAD_FIELDS(kernels::Distances, dtype, is_euclidean, count, rows, others, width)
SPOOLGRAD_FIELDS(kernels::DistancesBackward, forward, transposed)

SPOOLGRAD_FIELDS(kernels::Folding, fold, read_as, dtype, result, term, divisor, exponent)
SPOOLGRAD_FIELDS(kernels::Reduce, kept, reduced, input, folding)
SPOOLGRAD_FIELDS(kernels::FindFirst, kept, reduced, input)
SPOOLGRAD_FIELDS(kernels::Cumsum, axis, reversed, dtype)
SPOOLGRAD_FIELDS(kernels::Cumprod, axis, dtype)
SPOOLGRAD_FIELDS(kernels::CumprodBackward, forward)
SPOOLGRAD_FIELDS(kernels::Softmax, axis, logarithm, dtype)
SPOOLGRAD_FIELDS(kernels::SoftmaxBackward, forward)
SPOOLGRAD_FIELDS(kernels::NormShape, samples, groups, channels, positions, across_samples)
SPOOLGRAD_FIELDS(kernels::Norm, shape, centered, eps, dtype)
SPOOLGRAD_FIELDS(kernels::NormBackward, forward, is_one_block)
SPOOLGRAD_FIELDS(kernels::CellStep, cell, is_backward, dtype, batch, width)
SPOOLGRAD_FIELDS(kernels::CellLoop, cell, length, groups, product_count, products_before_cell,
                 products, step_strides, group_strides)
SPOOLGRAD_FIELDS(kernels::NllLoss, axis, ignore_index, reduction, caller, dtype)
SPOOLGRAD_FIELDS(kernels::NllLossBackward, forward)
SPOOLGRAD_FIELDS(kernels::CrossEntropyBackward, forward)

SPOOLGRAD_FIELDS(kernels::Require, count, unmet)
SPOOLGRAD_FIELDS(kernels::CheckDivisor, plan, dtype, operation)
SPOOLGRAD_FIELDS(kernels::CheckProbabilities, count, dtype)
SPOOLGRAD_FIELDS(kernels::CheckParameters, kind, dtype, count)
SPOOLGRAD_FIELDS(kernels::CheckWeights, rows, categories, needed)

SPOOLGRAD_FIELDS(kernels::Uniform, plan, dtype, from, to)
SPOOLGRAD_FIELDS(kernels::Normal, plan, dtype, contiguous, mean, deviation)
SPOOLGRAD_FIELDS(kernels::RandomIntegers, plan, dtype, long_draws, low, range)
SPOOLGRAD_FIELDS(kernels::Permutation, n)
SPOOLGRAD_FIELDS(kernels::Bernoulli, plan, dtype, p)
SPOOLGRAD_FIELDS(kernels::DrawDropout, count, dtype, p, scale)
SPOOLGRAD_FIELDS(kernels::BernoulliEach, plan, dtype, p_dtype)
SPOOLGRAD_FIELDS(kernels::WeightedChoices, rows, categories, samples)
SPOOLGRAD_FIELDS(kernels::DrawByRejection, distribution, count)

SPOOLGRAD_FIELDS(kernels::Special, function, dtype, order, count)

SPOOLGRAD_FIELDS(kernels::OptimizerSettings, lr, lr_decay, weight_decay, decoupled_weight_decay,
                 momentum, dampening, beta1, beta2, eps, nesterov)
SPOOLGRAD_FIELDS(kernels::StoreSettings, settings)
SPOOLGRAD_FIELDS(kernels::SyncMasterWeight, dtype, numel)
#define SPOOLGRAD_STEP_FIELDS(Formula) \
  SPOOLGRAD_FIELDS(kernels::OptimizerStep<kernels::Formula>, parameters)
SPOOLGRAD_OPTIMIZER_FORMULAS(SPOOLGRAD_STEP_FIELDS)

}  // namespace spoolgrad::detail
