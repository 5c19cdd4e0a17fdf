#include "ops/src/cpu/map.h"

constinit const spoolgrad::cpu::LoopTable spoolgrad::cpu::kLoops2 =
    formulas::kernel_table<LoopMaker, 2>();
