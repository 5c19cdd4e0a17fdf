#include "ops/src/cpu/map.h"

constinit const spoolgrad::cpu::LoopTable spoolgrad::cpu::kLoops0 =
    formulas::kernel_table<LoopMaker, 0>();
