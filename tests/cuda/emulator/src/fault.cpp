#include "tests/cuda/emulator/src/fault.h"

#include <device_functions.h>
#include <execinfo.h>
#include <link.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "tests/cuda/emulator/src/memory.h"

namespace cuda_emulator::detail {
namespace {

struct sigaction earlier_actions[NSIG];

size_t offset_of(const void* code) { return reinterpret_cast<uintptr_t>(code) - load_address(); }

void print_place() {
  constexpr int kFrames = 12;
  void* frames[kFrames];
  const int count = backtrace(frames, kFrames);
  std::fprintf(stderr, "For %sthe stack: addr2line -Cfp -e %s",
               running_kernel != nullptr ? "the kernel, then " : "", program_invocation_name);
  if (running_kernel != nullptr) std::fprintf(stderr, " %zx", offset_of(running_kernel));
  for (int i = 1; i < count; ++i) std::fprintf(stderr, " %zx", offset_of(frames[i]));
  std::fputc('\n', stderr);
}

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGSEGV && open_on_touch(info->si_addr)) return;
  const int owner = signal == SIGSEGV ? device_of(info->si_addr) : kNoDevice;
  if (running_kernel == nullptr) {
    if (owner != kNoDevice) fault("the host touched memory of device %d", owner);
    // Not ours. On return the instruction fails again, and meets the handler that was there before.
    sigaction(signal, &earlier_actions[signal], nullptr);
    return;
  }
  // Kernels are compiled with -fsanitize=alignment,bounds, set to trap.
  if (signal != SIGSEGV) fault("a misaligned access, or an index past the end of an array");
  if (owner != kNoDevice && owner != DeviceAccess::open_device()) {
    fault("a kernel on device %d touched memory of device %d", DeviceAccess::open_device(), owner);
  }
  fault("an access out of bounds, at %p", info->si_addr);
}

}  // namespace

const void* running_kernel = nullptr;

void fault(const char* format, ...) {
  std::fputs("CUDA emulator: ", stderr);
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  if (running_kernel != nullptr) {
    std::fprintf(stderr, "The last thread to run was (%u, %u, %u) of block (%u, %u, %u).\n",
                 threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
  }
  print_place();
  std::abort();
}

void catch_signals() {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGSEGV, SIGILL, SIGTRAP}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

uintptr_t load_address() {
  uintptr_t address = 0;
  const auto take_first = [](dl_phdr_info* program, size_t /*size*/, void* result) {
    *static_cast<uintptr_t*>(result) = program->dlpi_addr;
    return 1;
  };
  dl_iterate_phdr(take_first, &address);
  return address;
}

}  // namespace cuda_emulator::detail
