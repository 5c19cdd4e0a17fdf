#pragma once

// Marks a function that both CPU code and CUDA kernels call.
#ifdef __CUDACC__
#define SPOOLGRAD_HOST_DEVICE __host__ __device__
#else
#define SPOOLGRAD_HOST_DEVICE
#endif
