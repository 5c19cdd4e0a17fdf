#include <cstring>
#include <unordered_map>
#include <vector>

#include "tests/cuda/emulator/src/block.h"
#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"
#include "tests/cuda/emulator/src/order.h"
#include "tests/cuda/emulator/src/shared_memory.h"
#include "tests/cuda/emulator/src/stream.h"

namespace cuda_emulator::detail {
namespace {

struct KernelState {
  /// The dynamic shared memory that it was granted on each device, if it asked.
  size_t granted[kMaxDevices] = {};
  SharedVariables shared;
};
using Kernels = std::unordered_map<const void*, KernelState>;

uint64_t volume(dim3 shape) { return uint64_t{shape.x} * shape.y * shape.z; }

bool fits(dim3 shape, dim3 limit) {
  return shape.x <= limit.x && shape.y <= limit.y && shape.z <= limit.z && volume(shape) > 0;
}

/// Checks each allocation that an argument points into. The others are checked by cudaFree.
void check_operands(const BoundKernel& kernel) {
  for (size_t offset = 0; offset + sizeof(void*) <= kernel.size; offset += sizeof(void*)) {
    const void* pointer = nullptr;
    std::memcpy(&pointer, static_cast<const std::byte*>(kernel.bytes) + offset, sizeof pointer);
    if (device_of(pointer) == DeviceAccess::open_device()) check_margins(pointer);
  }
}

void run_grid(const cudaLaunchConfig_t& config, const BoundKernel& kernel, KernelState& state) {
  if (is_dry_run()) return;
  prepare_shared_memory();
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  running_kernel = kernel.function;
  in_any_order(volume(gridDim), [&](uint64_t block) {
    blockIdx =
        make_uint3(block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y);
    run_block(kernel);
    state.shared.clean_up(config.dynamicSmemBytes);
  });
  check_operands(kernel);
  running_kernel = nullptr;
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const BoundKernel& kernel) {
  return api_call([&] {
    cudaStream_t stream = config.stream;
    if (!is_valid(stream) || stream->device != current_device()) {
      return cudaErrorInvalidResourceHandle;
    }
    if (!fits(config.gridDim, kMaxGrid) || !fits(config.blockDim, kMaxBlock) ||
        volume(config.blockDim) > kMaxThreadsPerBlock) {
      return cudaErrorInvalidConfiguration;
    }
    KernelState& state = the<Kernels>()[kernel.function];
    const size_t granted = state.granted[current_device()];
    if (config.dynamicSmemBytes > (granted > 0 ? granted : kSharedBytes) || config.numAttrs > 0) {
      return cudaErrorInvalidValue;
    }
    ++the<Counts>().kernels_launched;
    const auto* bytes = static_cast<const std::byte*>(kernel.bytes);
    return enqueue(
        stream, [config, kernel, &state, copy = std::vector(bytes, bytes + kernel.size)] {
          run_grid(config, {kernel.function, kernel.run, copy.data(), copy.size()}, state);
        });
  });
}

}  // namespace cuda_emulator::detail

using namespace cuda_emulator::detail;

void cuda_emulator::set_seed(uint64_t seed) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  the<Chance>().next.seed(seed);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return api_call([&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
        static_cast<size_t>(value) > kSharedBytesOnRequest) {
      return cudaErrorInvalidValue;
    }
    the<Kernels>()[kernel].granted[current_device()] = value;
    return cudaSuccess;
  });
}
