#include "tests/cuda/emulator/src/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "tests/cuda/emulator/src/fault.h"

namespace cuda_emulator::detail {
namespace {

constexpr size_t kAddressesPerDevice = size_t{64} << 30;
constexpr size_t kAlignment = 256;
constexpr size_t kMargin = 256;
/// Larger allocations give their pages back when they are freed.
constexpr size_t kMaxBytesKept = 4 << 20;
constexpr size_t kChunkBytes = 128 << 10;

/// Pages that hold one allocation at a time, as near to their end as alignment allows. A page that
/// is never used follows them.
struct Slot {
  size_t capacity;
  std::byte* end;
  std::byte* start = nullptr;
  size_t bytes = 0;
  bool in_use = false;
};

struct Arena {
  size_t extent = 0;
  size_t bytes_in_use = 0;
  /// With a protection key, opening the memory takes no system call, and the unused pages can trap.
  int key = -1;
  /// Without one, chunks are opened as they are touched: mprotect takes time for each page, and all
  /// of them at each launch would be too many.
  std::vector<std::byte*> open_chunks;
  std::map<size_t, std::vector<Slot*>> idle_slots;
};

std::byte* first_address = nullptr;
int opened = kNoDevice;

struct Memory {
  Memory() {
    void* addresses = mmap(nullptr, kMaxDevices * kAddressesPerDevice, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (addresses == MAP_FAILED) fault("cannot reserve addresses for device memory");
    first_address = static_cast<std::byte*>(addresses);
    if (setting("CUDA_EMULATOR_MPROTECT", 0) == 0) {
      for (Arena& arena : arenas) arena.key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    }
    catch_signals();
  }

  Arena arenas[kMaxDevices];
  std::map<const std::byte*, Slot> slots_by_end;
};

std::byte* base_of(int device) { return first_address + device * kAddressesPerDevice; }

bool opens(int which, int device) { return which == device || which == DeviceAccess::kEveryDevice; }

void open_only(int chosen) {
  for (int device = 0; device < kMaxDevices; ++device) {
    if (opens(chosen, device) == opens(opened, device)) continue;
    Arena& arena = the<Memory>().arenas[device];
    if (arena.key >= 0) {
      pkey_set(arena.key, opens(chosen, device) ? 0 : PKEY_DISABLE_ACCESS);
    } else {
      for (std::byte* chunk : arena.open_chunks) mprotect(chunk, kChunkBytes, PROT_NONE);
      arena.open_chunks.clear();
    }
  }
  opened = chosen;
}

Slot* take_slot(int device, size_t bytes) {
  static const size_t page = sysconf(_SC_PAGESIZE);
  const size_t capacity = std::bit_ceil((bytes + kMargin + kAlignment + page - 1) / page) * page;
  Arena& arena = the<Memory>().arenas[device];
  if (std::vector<Slot*>& idle = arena.idle_slots[capacity]; !idle.empty()) {
    Slot* slot = idle.back();
    idle.pop_back();
    return slot;
  }
  if (arena.extent + capacity + 2 * page > kAddressesPerDevice) return nullptr;
  std::byte* start = base_of(device) + arena.extent + page;
  if (arena.key >= 0 && pkey_mprotect(start, capacity, PROT_READ | PROT_WRITE, arena.key) != 0) {
    return nullptr;
  }
  arena.extent += capacity + 2 * page;
  std::byte* end = start + capacity;
  return &the<Memory>().slots_by_end.emplace(end, Slot{capacity, end}).first->second;
}

Slot* slot_around(const void* pointer) {
  if (device_of(pointer) == kNoDevice) return nullptr;
  auto& slots = the<Memory>().slots_by_end;
  const auto found = slots.upper_bound(static_cast<const std::byte*>(pointer));
  if (found == slots.end()) return nullptr;
  Slot& slot = found->second;
  return slot.in_use && pointer >= slot.start ? &slot : nullptr;
}

/// Where the margin after an allocation ends. It reaches into the unused page if that cannot trap.
std::byte* margin_end(const Slot& slot) {
  return slot.end + (the<Memory>().arenas[device_of(slot.end)].key < 0 ? kMargin : 0);
}

}  // namespace

size_t memory_limit = size_t{4} << 30;

bool is_poisoned(const void* start, size_t bytes) {
  const auto* first = static_cast<const unsigned char*>(start);
  return bytes == 0 || (*first == 0xff && std::memcmp(first, first + 1, bytes - 1) == 0);
}

size_t bytes_in_use(int device) { return the<Memory>().arenas[device].bytes_in_use; }

void* allocate(int device, size_t bytes) {
  if (bytes > memory_limit || bytes_in_use(device) > memory_limit - bytes) return nullptr;
  Slot* slot = take_slot(device, bytes);
  if (slot == nullptr) return nullptr;
  const DeviceAccess access(device);
  if (!is_poisoned(slot->start, slot->bytes)) {
    fault("an allocation of %zu bytes was written after cudaFree", slot->bytes);
  }
  slot->start = slot->end - (bytes + kAlignment - 1) / kAlignment * kAlignment;
  slot->bytes = bytes;
  slot->in_use = true;
  poison(slot->start - kMargin, margin_end(*slot) - slot->start + kMargin);
  the<Memory>().arenas[device].bytes_in_use += bytes;
  return slot->start;
}

bool release(void* pointer) {
  Slot* slot = slot_around(pointer);
  if (slot == nullptr || slot->start != pointer) return false;
  const DeviceAccess access(device_of(pointer));
  check_margins(pointer);
  Arena& arena = the<Memory>().arenas[device_of(pointer)];
  arena.bytes_in_use -= slot->bytes;
  arena.idle_slots[slot->capacity].push_back(slot);
  slot->in_use = false;
  if (slot->bytes > kMaxBytesKept) {
    madvise(slot->end - slot->capacity, slot->capacity, MADV_DONTNEED);
    slot->bytes = 0;
  }
  poison(slot->start, slot->bytes);
  return true;
}

int device_of(const void* pointer) {
  const size_t offset =
      reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(first_address);
  if (first_address == nullptr || offset >= kMaxDevices * kAddressesPerDevice) return kNoDevice;
  return static_cast<int>(offset / kAddressesPerDevice);
}

bool open_on_touch(const void* address) {
  const int device = device_of(address);
  if (device == kNoDevice || !opens(opened, device)) return false;
  Arena& arena = the<Memory>().arenas[device];
  const size_t offset = static_cast<const std::byte*>(address) - base_of(device);
  if (arena.key >= 0 || offset >= arena.extent) return false;
  const size_t start = offset / kChunkBytes * kChunkBytes;
  std::byte* chunk = arena.open_chunks.emplace_back(base_of(device) + start);
  return mprotect(chunk, std::min(kChunkBytes, arena.extent - start), PROT_READ | PROT_WRITE) == 0;
}

bool is_allocated(const void* start, size_t bytes) {
  const Slot* slot = slot_around(start);
  if (slot == nullptr) return false;
  const size_t offset = static_cast<const std::byte*>(start) - slot->start;
  return bytes <= slot->bytes && offset <= slot->bytes - bytes;
}

void check_margins(const void* pointer) {
  const Slot* slot = slot_around(pointer);
  if (slot == nullptr) return;
  const std::byte* after = slot->start + slot->bytes;
  if (!is_poisoned(slot->start - kMargin, kMargin)) {
    fault("a write out of bounds, before an allocation of %zu bytes", slot->bytes);
  }
  if (!is_poisoned(after, margin_end(*slot) - after)) {
    fault("a write out of bounds, after an allocation of %zu bytes", slot->bytes);
  }
}

DeviceAccess::DeviceAccess(int device) : outer_(opened) { open_only(device); }
DeviceAccess::~DeviceAccess() { open_only(outer_); }
int DeviceAccess::open_device() { return opened; }

}  // namespace cuda_emulator::detail

size_t cuda_emulator::set_memory_limit(size_t bytes) {
  const std::lock_guard lock(detail::the<std::recursive_mutex>());
  return std::exchange(detail::memory_limit, bytes);
}
