#pragma once

#include <cstdint>

namespace cuda_emulator::detail {

/// The kernel that is running, for messages.
extern const void* running_kernel;

/// Reports what would be undefined on a real device, and ends the process.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char* format, ...);

/// Turns the signals of forbidden accesses into such reports.
void catch_signals();

/// Where the program is loaded. Its symbol table counts from there.
uintptr_t load_address();

}  // namespace cuda_emulator::detail
