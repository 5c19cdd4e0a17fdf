#include "cuda/src/map.cuh"

constinit const spoolgrad::cuda::MapTable spoolgrad::cuda::kMaps0 =
    formulas::kernel_table<MapMaker, 0>();
