#include "ops/src/linalg/product.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <utility>

#include "ops/src/kernels/matrix.h"
#include "ops/src/linalg/linear_gradients.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

using kernels::LoopPlan;
using kernels::MatrixProduct;

/// A tensor seen as a batch of matrices. A dimension that it lacks counts as having size 1.
struct Matrices {
  Matrices() = default;
  explicit Matrices(const TensorImpl& impl, bool has_rows = true, bool has_columns = true) {
    size_t rank = impl.sizes.size();
    const auto take_last = [&](int64_t& size, int64_t& stride) {
      if (rank == 0) return;
      size = impl.sizes[--rank];
      stride = size == 1 ? 0 : impl.strides[rank];
    };
    if (has_columns) take_last(columns, strides.column);
    if (has_rows) take_last(rows, strides.row);
    batch = {{impl.sizes.data(), rank}, {impl.strides.data(), rank}};
  }

  int64_t rows = 1;
  int64_t columns = 1;
  MatrixProduct::Strides strides = {0, 0};
  LoopPlan::Layout batch;
};

/// A factor of the product. A vector is one row, so on the right it must be `transposed`.
struct Factor : Matrices {
  Factor(const Tensor& elements, bool transpose)
      : Matrices(elements.impl()),
        tensor(elements),
        is_vector(elements.dim() == 1),
        transposed(transpose) {
    if (!transposed) return;
    std::swap(rows, columns);
    std::swap(strides.row, strides.column);
  }

  const Tensor& tensor;
  bool is_vector;
  bool transposed;
};

void check_batches(const char* operation, const Tensor& a, const Tensor& b) {
  for (int64_t dim = -3; dim >= -std::min(a.dim(), b.dim()); --dim) {
    SPOOLGRAD_REQUIRE(a.size(dim) == b.size(dim) || a.size(dim) == 1 || b.size(dim) == 1, operation,
                      "cannot multiply ", a.sizes(), " by ", b.sizes(), ": the batch sizes ",
                      a.size(dim), " and ", b.size(dim), " differ, and neither is 1");
  }
}

Dims result_sizes(const char* operation, const Factor& left, const Factor& right) {
  const Tensor& a = left.tensor;
  const Tensor& b = right.tensor;
  SPOOLGRAD_REQUIRE(a.dim() > 0 && b.dim() > 0, operation, "cannot multiply ", a.sizes(), " by ",
                    b.sizes(), ": both need a dimension; use * to scale by a number");
  SPOOLGRAD_REQUIRE(left.columns == right.rows, operation, "cannot multiply ", a.sizes(), " by ",
                    b.sizes(), ": the inner sizes ", left.columns, " and ", right.rows,
                    " must be equal");
  Dims sizes;
  if (a.dim() > 2 || b.dim() > 2) {
    check_batches(operation, a, b);
    sizes = broadcast_sizes(operation, left.batch.sizes, right.batch.sizes);
  }
  if (!left.is_vector) sizes.push_back(left.rows);
  if (!right.is_vector) sizes.push_back(right.columns);
  return sizes;
}

/// A batch that shares its b is one tall product, if its rows are evenly spaced.
void fold_batch_into_rows(MatrixProduct& kernel) {
  if (kernel.batch.dims != 1 || kernel.batch.strides[0][2] != 0) return;
  const int64_t* batch_strides = kernel.batch.strides[0];
  for (const int operand : {0, 1, 3}) {
    if (kernel.m > 1 && batch_strides[operand] != kernel.m * kernel.strides[operand].row) return;
  }
  if (kernel.m == 1) {
    for (const int operand : {0, 1, 3}) kernel.strides[operand].row = batch_strides[operand];
  }
  kernel.m *= kernel.batch.numel;
  kernel.batch = LoopPlan(1, 4);
}

void launch_product(const char* operation, const Tensor& out, const Factor& a, const Factor& b,
                    const Tensor& addend, const Scalar& alpha, const Scalar& beta,
                    bool overwrites) {
  const Matrices result(out.impl(), !a.is_vector, !b.is_vector);
  const Matrices added =
      addend.defined() ? Matrices(addend.impl(), !a.is_vector, !b.is_vector) : Matrices();
  // As in BLAS, an alpha of 0 means that the factors are not read, whatever they hold.
  const bool reads_factors = a.columns > 0 && !alpha.equal(0);
  static constexpr Matrices kUnread;
  const Matrices& left = reads_factors ? a : kUnread;
  const Matrices& right = reads_factors ? b : kUnread;

  MatrixProduct kernel;
  kernel.dtype = out.dtype();
  kernel.overwrites = overwrites;
  kernel.m = result.rows;
  kernel.n = result.columns;
  kernel.k = reads_factors ? a.columns : 0;
  kernel.strides[0] = result.strides;
  kernel.strides[1] = left.strides;
  kernel.strides[2] = right.strides;
  kernel.strides[3] = added.strides;
  if (!alpha.equal(1) || !beta.equal(1)) {
    kernel.scaled = true;
    kernel.alpha = to_element(reads_factors ? alpha : 1, compute_dtype(kernel.dtype));
    kernel.beta = to_element(beta, compute_dtype(kernel.dtype));
  }
  if (!result.batch.sizes.empty()) {
    kernel.batch =
        LoopPlan(result.batch.sizes, {result.batch, left.batch, right.batch, added.batch});
    fold_batch_into_rows(kernel);
  }
  launch(operation, out.device(), kernel,
         {writes(out), reads(a.tensor), reads(b.tensor), reads(addend)});
}

/// Whether the matrices are so thin or small that it is quicker to widen them all at once.
bool has_short_rows(const Factor& a, const Factor& b) {
  return !b.is_vector && a.rows > 1 && std::min(a.rows, a.columns) <= 16 && b.columns <= 16;
}

/// A copy in float32, which is not recorded.
Tensor wide_copy(const char* operation, const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  Tensor copy =
      make_tensor(operation, tensor.sizes(), dense_strides_like(tensor.sizes(), tensor.strides()),
                  kFloat32, tensor.device());
  copy_elements(copy, tensor);
  return copy;
}

/// Makes the batch dimensions of `x` and `y` that are 1 in `wanted` part of the inner dimension,
/// so that their product sums over those too.
void fold_batch_into_sum(Tensor& x, Tensor& y, IntArrayRef wanted) {
  const auto rank = static_cast<int64_t>(wanted.size());
  for (int64_t dim = -3; dim >= -std::min(x.dim(), y.dim()); --dim) {
    if (x.size(dim) == 1 || (-dim <= rank && wanted[rank + dim] != 1)) continue;
    x = x.movedim(dim, -2).flatten(-2).unsqueeze(dim);
    y = y.movedim(dim, -3).flatten(-3, -2).unsqueeze(dim);
  }
}

Scalar conjugate(const Scalar& value) {
  return value.isComplex() ? Scalar(std::conj(value.toComplexDouble())) : value;
}

constexpr Op kMatmul{"matmul", "A B", "y = A B", "∇A = ∇y Bᵀ\n∇B = Aᵀ ∇y"};
/// By whether the matrix is transposed.
constexpr Op kMatrixVector[] = {{"mv", "A x", "y = A x", "∇A = ∇y xᵀ\n∇x = Aᵀ ∇y"},
                                {"mv", "A x", "y = Aᵀ x", "∇A = x ∇yᵀ\n∇x = A ∇y"}};
constexpr Op kVectorMatrix[] = {{"vm", "x B", "y = Bᵀ x", "∇x = B ∇y\n∇B = x ∇yᵀ"},
                                {"vm", "x B", "y = B x", "∇x = Bᵀ ∇y\n∇B = ∇y xᵀ"}};
constexpr Op kDot{"dot", "a b", "y = Σ a · b", "∇a = ∇y · b\n∇b = ∇y · a"};

/// By whether A and B are transposed. A derivative makes these.
constexpr Op kScaledProducts[2][2] = {
    {{"matmul_nn", "A B", "y = alpha · A B", "∇A = alpha · ∇y Bᵀ\n∇B = alpha · Aᵀ ∇y"},
     {"matmul_nt", "A B", "y = alpha · A Bᵀ", "∇A = alpha · ∇y B\n∇B = alpha · ∇yᵀ A"}},
    {{"matmul_tn", "A B", "y = alpha · Aᵀ B", "∇A = alpha · B ∇yᵀ\n∇B = alpha · A ∇y"},
     {"matmul_tt", "A B", "y = alpha · Aᵀ Bᵀ", "∇A = alpha · Bᵀ ∇yᵀ\n∇B = alpha · ∇yᵀ Aᵀ"}}};

const Op& plain_product(const Factor& a, const Factor& b) {
  if (a.is_vector) return b.is_vector ? kDot : kVectorMatrix[b.transposed];
  if (b.is_vector) return kMatrixVector[a.transposed];
  return a.transposed || b.transposed ? kScaledProducts[a.transposed][b.transposed] : kMatmul;
}

struct Product {
  static constexpr Saves saves_first = kSecond, saves_second = kFirst;
  const Op& op;
  const char* name;
  bool a_is_vector, b_is_vector;
  bool transpose_a, transpose_b;
  Scalar alpha, beta;
  SPOOLGRAD_ATTRIBUTES(transpose_a, transpose_b, alpha, beta)

  Tensor forward(const Tensor& a, const Tensor& b, const Tensor& addend, const Factor& left,
                 const Factor& right, Write* write, bool overwrites) const {
    const Tensor& out = write->target();
    const Tensor none;
    const Tensor& added = beta.equal(0) ? none : addend;
    if (out.numel() == 0) return write->finish();
    if (is_16_bit_float(out.dtype()) && out.is_cpu() && has_short_rows(left, right)) {
      // These copies last for this call alone.
      const Tensor wide = make_tensor(name, out.sizes(), kFloat32, out.device());
      launch_product(name, wide, {wide_copy(name, a), left.transposed},
                     {wide_copy(name, b), right.transposed}, wide_copy(name, added), alpha, beta,
                     false);
      copy_elements(out, wide);
    } else if (!overwrites) {
      launch_product(name, out, left, right, added, alpha, beta, false);
    } else {
      // The kernel reads each element of the addend before it writes that of the result.
      const bool addend_is_safe = !added.defined() || same_elements(added, out);
      launch_product(name, out, {write->unaliased(a), transpose_a},
                     {write->unaliased(b), transpose_b},
                     addend_is_safe ? added : write->unaliased(added), alpha, beta, true);
    }
    return write->finish();
  }

  /// For C = A B the gradients are G Bᴴ and Aᴴ G. A factor that was used transposed gets the
  /// transpose of that. The engine then sums over whatever was broadcast.
  void backward(Step& step) const {
    if (step.needs(2)) {
      step.give(2, beta.equal(1) ? step.grad() : widened(step.grad()).mul(conjugate(beta)));
    }

    Tensor grad = step.grad();
    if (b_is_vector) grad = grad.unsqueeze(-1);
    if (a_is_vector) grad = grad.unsqueeze(-2);

    if (step.needs(0)) {
      const Tensor b = saved_matrix(step, 1);
      const IntArrayRef sizes = step.input(0).sizes;
      step.give(0, transpose_a ? times(b, transpose_b, grad, true, sizes)
                               : times(grad, false, b, !transpose_b, sizes));
    }
    if (step.needs(1)) {
      Tensor a = saved_matrix(step, 0);
      const IntArrayRef sizes = step.input(1).sizes;
      // One b that served a whole batch, as a weight does, gets the sum from one long product.
      if (a.dim() > 2 && sizes.size() <= 2 && !transpose_a) {
        a = a.flatten(0, -2);
        grad = grad.flatten(0, -2);
      }
      step.give(1, transpose_b ? times(grad, true, a, transpose_a, sizes)
                               : times(a, !transpose_a, grad, false, sizes));
    }
  }

  void fused_backward(Step& step) const {
    const bool is_plain =
        step.grad().is_cuda() && !a_is_vector && !transpose_a && alpha.equal(1) && beta.equal(1);
    if (!is_plain || !give_linear_gradients(step, transpose_b)) backward(step);
  }

  /// A saved factor, conjugated, with a vector as one row.
  static Tensor saved_matrix(const Step& step, size_t index) {
    Tensor factor = step.saved(index);
    if (factor.is_complex()) factor = factor.conj();
    return factor.dim() == 1 ? factor.unsqueeze(0) : std::move(factor);
  }

  /// The gradient of a factor that has these `sizes`.
  Tensor times(const Tensor& x, bool transpose_x, const Tensor& y, bool transpose_y,
               IntArrayRef sizes) const {
    // In 16 bits, a sum that is left to the engine would have each of its terms rounded.
    if (is_16_bit_float(x.dtype()) && x.dim() > 2 && y.dim() > 2) {
      Tensor left = transpose_x ? x.mT() : x;
      Tensor right = transpose_y ? y.mT() : y;
      fold_batch_into_sum(left, right, sizes);
      return scaled_product(left, false, right, false);
    }
    return scaled_product(x, transpose_x, y, transpose_y);
  }

  Tensor scaled_product(const Tensor& x, bool transpose_x, const Tensor& y,
                        bool transpose_y) const {
    const Op& formulas = kScaledProducts[transpose_x][transpose_y];
    return product("matmul", {}, x, y, {},
                   {transpose_x, transpose_y, conjugate(alpha), 1, &formulas});
  }
};

}  // namespace

Tensor deliver_as(const char* operation, Destination destination, const Tensor& result,
                  ScalarType dtype) {
  if (destination.kind == Destination::kNew) return result.to(dtype);
  Tensor target = *destination.tensor;
  if (destination.kind == Destination::kOut) return deliver(operation, target, result.to(dtype));
  check_writable(operation, destination, {result});
  return target.copy_(result);
}

Tensor product(const char* operation, Destination destination, const Tensor& a, const Tensor& b,
               const Tensor& addend, const ProductForm& form) {
  const Device device = a.impl(operation).device;
  if (b.impl(operation).device != device) fail_mixed_devices(operation, device, b.device());
  if (addend.defined() && addend.device() != device) {
    fail_mixed_devices(operation, device, addend.device());
  }
  const Factor left(a, form.transpose_a && a.dim() > 1);
  const Factor right(b, form.transpose_b || b.dim() == 1);
  const Dims sizes = result_sizes(operation, left, right);
  const ScalarType dtype = a.dtype();
  check_same_dtype(operation, a, b, destination);
  SPOOLGRAD_REQUIRE(dtype != kBool, operation, "bool is not supported; convert with to(kInt64)");
  if (addend.defined()) {
    check_same_dtype(operation, a, addend);
    SPOOLGRAD_REQUIRE(broadcasts_to(addend.sizes(), sizes), operation, "cannot add ",
                      addend.sizes(), " to the product ", IntArrayRef(sizes),
                      "; it must broadcast to that shape");
  }

  if (const ScalarType wide = compute_dtype(dtype); wide != dtype && !is_16_bit_float(dtype)) {
    const Tensor wide_addend = addend.defined() ? addend.to(wide) : addend;
    const Tensor result = product(operation, {}, a.to(wide), b.to(wide), wide_addend, form);
    return deliver_as(operation, destination, result, dtype);
  }

  Write write(operation, destination, {a, b, addend}, sizes, dtype, device, Write::kAnyStrides);
  const Op& op = form.op != nullptr ? *form.op : plain_product(left, right);
  return run(Product{op, operation, left.is_vector, right.is_vector, left.transposed,
                     right.transposed, form.alpha, form.beta},
             a, b, addend, left, right, &write, destination.kind != Destination::kNew);
}

}  // namespace spoolgrad::detail
