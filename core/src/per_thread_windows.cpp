#if defined(_WIN32)

#include <spoolgrad/core/error.h>
#include <windows.h>

#include "core/src/per_thread.h"

namespace spoolgrad::detail {

ThreadSlot::ThreadSlot(void (*release)(void* value)) : index_(FlsAlloc(release)) {
  SPOOLGRAD_CHECK(index_ != FLS_OUT_OF_INDEXES, "the process has no fiber-local storage left");
  // Any thread may call `release` until the process ends, so a DLL that holds it must stay.
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(release), &library);
}

void* ThreadSlot::get() const {
  // A tensor may be freed between the program's own failed call and its look at the cause.
  const DWORD last_error = GetLastError();
  void* const value = FlsGetValue(index_);
  SetLastError(last_error);
  return value;
}

void ThreadSlot::set(void* value) const { FlsSetValue(index_, value); }

}  // namespace spoolgrad::detail

#endif
