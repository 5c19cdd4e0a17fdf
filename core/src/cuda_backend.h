#pragma once

#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/error.h>

#include <cstddef>
#include <string>

// What core asks of the CUDA back end, beyond <spoolgrad/core/cuda.h>. cuda/src defines these, and
// in a build without it, no_cuda.cpp does.

namespace spoolgrad::detail {
struct KernelCall;
}

namespace spoolgrad::cuda {

/// The GPU that `device` stands for, with its index. Throws, saying why, if there is no such GPU.
Device resolve(const char* operation, Device device);

/// Memory on a resolved GPU, aligned to 256 bytes. Throws OutOfMemory.
void* allocate(size_t bytes, Device device);
/// Work that is already enqueued may still use the block.
void deallocate(void* block, Device device) noexcept;

/// Host memory that a GPU can copy from and to while the program goes on. Throws OutOfMemory.
void* allocate_pinned(size_t bytes);
/// Copies that are already enqueued may still use the block.
void deallocate_pinned(void* block) noexcept;
/// Waits for the copies into a pinned block and, if the host `will_write`, for those out of it.
void wait_for_copies(const void* block, bool will_write);

/// Whether kernels on a resolved GPU may use memory that the program has allocated itself.
bool holds_address(Device device, const void* address);

/// Runs the call with its GPU as the current one.
void run_call(const detail::KernelCall& call);

/// Waits for a GPU's stream, unless that is being captured. Any error is left for the next wait.
void wait_without_checking(Device device) noexcept;

/// For build_info: "CUDA 13.0" or "no CUDA".
std::string describe_build();

}  // namespace spoolgrad::cuda

namespace spoolgrad::detail {

/// `device` as a tensor on it would give it, so that the two compare equal.
inline Device resolved(const char* operation, Device device) {
  if (device.is_cpu()) return device;
  SPOOLGRAD_REQUIRE(device.is_cuda(), operation, "there is no back end for ", device,
                    "; use cpu or cuda");
  return cuda::resolve(operation, device);
}

}  // namespace spoolgrad::detail
