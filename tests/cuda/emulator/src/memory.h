#pragma once

#include <cstddef>
#include <cstring>

#include "tests/cuda/emulator/src/runtime.h"

// Device memory. The host cannot touch it, it starts out poisoned, and each allocation lies
// between margins that must stay poisoned.

namespace cuda_emulator::detail {

/// As any floating type these bytes are NaN.
inline void poison(void* start, size_t bytes) { std::memset(start, 0xff, bytes); }
bool is_poisoned(const void* start, size_t bytes);

extern size_t memory_limit;
size_t bytes_in_use(int device);

/// Null if the device is out of memory.
void* allocate(int device, size_t bytes);
/// False if no allocation starts there.
bool release(void* pointer);

/// The device in whose address range the pointer lies, allocated or not; or kNoDevice.
int device_of(const void* pointer);
/// For the signal handler. True if that access is allowed, and will now succeed.
bool open_on_touch(const void* address);
/// Whether all those bytes are within one allocation.
bool is_allocated(const void* start, size_t bytes);
/// Faults if the margins of the allocation around the pointer, if there is one, were written.
void check_margins(const void* pointer);

/// While one lives, that device's memory can be touched, and no other's.
class DeviceAccess {
 public:
  static constexpr int kEveryDevice = -2;

  explicit DeviceAccess(int device);
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();

  static int open_device();

 private:
  int outer_;
};

}  // namespace cuda_emulator::detail
