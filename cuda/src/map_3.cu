#include "cuda/src/map.cuh"

constinit const spoolgrad::cuda::MapTable spoolgrad::cuda::kMaps3 =
    formulas::kernel_table<MapMaker, 3>();
