#include "ops/src/extra/linalg/kernels.h"

#include "core/src/fields.h"
#include "ops/src/kernels/linalg.h"

namespace spoolgrad::detail {

SPOOLGRAD_FIELDS(kernels::GeneralLuFactor, dtype, rows, columns, count, needs_pivots, operation)
SPOOLGRAD_FIELDS(kernels::TriangularSolve, dtype, n, columns, is_lower, has_unit_diagonal, batch)
SPOOLGRAD_FIELDS(kernels::MatrixBatch, operation, dtype, count, rows, columns)
SPOOLGRAD_FIELDS(kernels::CholeskyFactor, input, must_succeed)
SPOOLGRAD_FIELDS(kernels::QrFactor, input, inner)
SPOOLGRAD_FIELDS(kernels::EighFactor, input, tie)
SPOOLGRAD_FIELDS(kernels::SvdFactor, input, tie, full, must_be_finite)
SPOOLGRAD_FIELDS(kernels::MatrixExponential, input)
SPOOLGRAD_FIELDS(kernels::NoiseWarning, operation)
SPOOLGRAD_FIELDS(kernels::RowOrder, operation, count, steps, rows)

}  // namespace spoolgrad::detail
