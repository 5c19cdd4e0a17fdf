#include "cuda/src/map.cuh"

constinit const spoolgrad::cuda::MapTable spoolgrad::cuda::kMaps2 =
    formulas::kernel_table<MapMaker, 2>();
