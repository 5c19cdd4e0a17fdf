#include "ops/src/extra/fft/kernel.h"

namespace spoolgrad::detail {
SPOOLGRAD_FIELDS(kernels::Fourier, dtype, form, inverse, n, outer, inner, scale, pair_weight)
}
