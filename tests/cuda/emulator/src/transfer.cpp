#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"
#include "tests/cuda/emulator/src/stream.h"

// The API of memory: allocating, copying and filling.

using namespace cuda_emulator::detail;

namespace {

constexpr size_t kMaxPinned = size_t{4} << 30;

/// The size of each block of pinned memory.
using PinnedBlocks = std::map<const std::byte*, size_t>;

bool is_pinned(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  auto found = the<PinnedBlocks>().upper_bound(address);
  if (found == the<PinnedBlocks>().begin()) return false;
  --found;
  return address < found->first + found->second;
}

bool is_valid_range(const void* start, size_t bytes) {
  return start != nullptr && (device_of(start) == kNoDevice || is_allocated(start, bytes));
}

/// Freeing waits for the device as stream 0 does, so it is held to the same rule.
bool is_capturing(int device) {
  return std::ranges::any_of(the<Streams>(), [=](const CUstream_st& stream) {
    return stream.device == device && stream.capture && stream.kind == CUstream_st::kBlocking;
  });
}

void copy_now(void* to, const void* from, size_t bytes) {
  if (!is_valid_range(to, bytes) || !is_valid_range(from, bytes)) {
    fault("a copy of %zu bytes ran after cudaFree of its memory", bytes);
  }
  const bool between_devices =
      device_of(to) != device_of(from) && std::min(device_of(to), device_of(from)) != kNoDevice;
  const DeviceAccess access(between_devices ? DeviceAccess::kEveryDevice
                                            : std::max(device_of(to), device_of(from)));
  std::memcpy(to, from, bytes);
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return api_call([&] {
    if (const cudaError_t error = check_unsafe_call()) return error;
    *pointer = bytes == 0 ? nullptr : allocate(current_device(), bytes);
    if (bytes > 0 && *pointer == nullptr) return cudaErrorMemoryAllocation;
    ++the<cuda_emulator::Counts>().allocations;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* pointer) {
  return api_call([&] {
    if (pointer == nullptr) return cudaSuccess;
    if (const cudaError_t error = check_unsafe_call()) return error;
    if (is_capturing(device_of(pointer))) fault("cudaFree would wait for a stream that captures");
    finish_device(device_of(pointer));
    return release(pointer) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return api_call([&] {
    *total = memory_limit;
    *free = memory_limit - std::min(memory_limit, bytes_in_use(current_device()));
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api_call([&] {
    attributes->type = is_allocated(pointer, 1) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    attributes->device = device_of(pointer);
    return cudaSuccess;
  });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return api_call([&] {
    if (const cudaError_t error = check_unsafe_call()) return error;
    if (bytes > kMaxPinned || posix_memalign(pointer, 256, bytes) != 0) {
      return cudaErrorMemoryAllocation;
    }
    ++the<cuda_emulator::Counts>().allocations;
    poison(*pointer, bytes);
    the<PinnedBlocks>()[static_cast<std::byte*>(*pointer)] = bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return api_call([&] {
    if (flags != 0 || !is_pinned(on_host)) return cudaErrorInvalidValue;
    *on_device = on_host;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return api_call([&] {
    if (pointer == nullptr) return cudaSuccess;
    if (const cudaError_t error = check_unsafe_call()) return error;
    if (is_capturing(current_device())) fault("cudaFreeHost would wait for a stream that captures");
    finish_device(current_device());
    if (!the<PinnedBlocks>().erase(static_cast<std::byte*>(pointer))) return cudaErrorInvalidValue;
    std::free(pointer);
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (bytes == 0) return cudaSuccess;
    const bool from_device = device_of(from) != kNoDevice;
    const int direction = 2 * from_device + (device_of(to) != kNoDevice);
    if ((kind != cudaMemcpyDefault && kind != direction) || !is_valid_range(to, bytes) ||
        !is_valid_range(from, bytes)) {
      return cudaErrorInvalidValue;
    }
    const auto* source = static_cast<const std::byte*>(from);
    const auto* target = static_cast<const std::byte*>(to);
    if (source < target + bytes && target < source + bytes) fault("a copy overlaps itself");
    cuda_emulator::Counts& counts = the<cuda_emulator::Counts>();
    ++counts.copies;
    if (direction == cudaMemcpyHostToDevice) counts.bytes_uploaded += static_cast<int64_t>(bytes);
    if (direction == cudaMemcpyDeviceToHost) counts.bytes_downloaded += static_cast<int64_t>(bytes);
    if (from_device || is_pinned(from) || stream->capture) {
      return enqueue(stream, [=] { copy_now(to, from, bytes); });
    }
    // The driver takes its own copy of pageable memory before it returns.
    return enqueue(stream, [to, staged = std::vector(source, source + bytes)] {
      copy_now(to, staged.data(), staged.size());
    });
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  if (bytes > 0 && (device_of(to) != to_device || device_of(from) != from_device)) {
    return remember(cudaErrorInvalidValue);
  }
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (bytes == 0) return cudaSuccess;
    if (!is_allocated(to, bytes) || device_of(to) != stream->device) return cudaErrorInvalidValue;
    ++the<cuda_emulator::Counts>().copies;
    return enqueue(stream, [=] { std::memset(to, value, bytes); });
  });
}
