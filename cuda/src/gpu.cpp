#include "cuda/src/gpu.h"

#include <spoolgrad/core/error.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "core/src/cuda_backend.h"
#include "cuda/src/runtime.h"

namespace spoolgrad::cuda {
namespace {

std::string version_text(int version) { return str(version / 1000, '.', version % 1000 / 10); }

std::string why_no_gpu(cudaError_t status) {
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  }
  int driver = 0;
  if (status != cudaErrorInsufficientDriver || cudaDriverGetVersion(&driver) != cudaSuccess) {
    return str("CUDA did not start: ", cudaGetErrorString(status));
  }
  if (driver == 0) return "no NVIDIA driver is installed";
  return str("the NVIDIA driver supports CUDA ", version_text(driver), " but this build needs ",
             version_text(CUDART_VERSION), "; update the driver");
}

struct Machine {
  Machine() {
    int count = 0;  // a call that fails does not write it
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
      static_cast<void>(cudaGetLastError());
      problem = why_no_gpu(status);
      return;
    }
    gpus = std::vector<Gpu>(std::min<int>(count, std::numeric_limits<DeviceIndex>::max()));
    int index = 0;
    for (Gpu& gpu : gpus) gpu.device = Device(kCUDA, index++);
  }

  std::vector<Gpu> gpus;
  std::string problem;
};

Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

}  // namespace

Gpu& find_gpu(const char* operation, int64_t index) {
  auto& [gpus, problem] = machine();
  SPOOLGRAD_REQUIRE(!gpus.empty(), operation, "cannot use the device cuda: ", problem);
  if (index == -1) {
    int current = 0;
    SPOOLGRAD_CUDA_CHECK(cudaGetDevice(&current));
    index = current;
  }
  SPOOLGRAD_REQUIRE(index >= 0 && index < device_count(), operation,
                    "cannot use the device cuda:", index,
                    ": the last GPU is cuda:", gpus.size() - 1);
  return gpus[index];
}

Device any_gpu(const char* operation) {
  const Gpu& current = find_gpu(operation, -1);
  const auto used =
      std::ranges::find_if(machine().gpus, [](const Gpu& gpu) { return gpu.context != nullptr; });
  return current.context != nullptr || used == machine().gpus.end() ? current.device : used->device;
}

DeviceIndex device_count() { return static_cast<DeviceIndex>(machine().gpus.size()); }

Device resolve(const char* operation, Device device) {
  return find_gpu(operation, device.index()).device;
}

bool holds_address(Device device, const void* address) {
  const DeviceScope scope("from_blob", device);
  cudaPointerAttributes memory{};
  SPOOLGRAD_CUDA_CHECK(cudaPointerGetAttributes(&memory, address));
  return memory.type == cudaMemoryTypeManaged ||
         (memory.type == cudaMemoryTypeDevice && memory.device == device.index());
}

std::string device_name(int64_t device_index) {
  const Device device = find_gpu("device_name", device_index).device;
  cudaDeviceProp properties{};
  SPOOLGRAD_CUDA_CHECK(cudaGetDeviceProperties(&properties, device.index()));
  return properties.name;
}

std::string describe_build() { return "CUDA " + version_text(CUDART_VERSION); }

}  // namespace spoolgrad::cuda
