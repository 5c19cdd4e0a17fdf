#include "ops/src/cpu/map.h"
#include "ops/src/cpu/simd/math.h"
#include "ops/src/formulas/list.h"

namespace spoolgrad::cpu {

SPOOLGRAD_ELEMENTARY_FORMULAS(SPOOLGRAD_CPU_FORMULA)

}  // namespace spoolgrad::cpu
