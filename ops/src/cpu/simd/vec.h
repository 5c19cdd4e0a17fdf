#pragma once

// Vec<T>, the number type of the CPU kernels, with its arithmetic. exp, log, pow and the other
// elementary functions are in math.h, so that kernels without them compile sooner.

#include "ops/src/cpu/simd/complex_vec.h"
#include "ops/src/cpu/simd/real_vec.h"
