#include "cuda/src/map.cuh"

constinit const spoolgrad::cuda::MapTable spoolgrad::cuda::kMaps1 =
    formulas::kernel_table<MapMaker, 1>();
