#include "cuda/src/map.cuh"
#include "ops/src/formulas/list.h"

namespace spoolgrad::cuda {

SPOOLGRAD_LOSS_FORMULAS(SPOOLGRAD_CUDA_FORMULA)

}  // namespace spoolgrad::cuda
