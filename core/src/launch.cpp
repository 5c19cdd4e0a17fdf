#include "core/src/launch.h"

#include <utility>

#include "core/src/recording.h"

namespace spoolgrad::detail {
namespace {

constinit thread_local LaunchObserver* observer = nullptr;

[[gnu::noinline]] void launch_watched(const KernelCall& call) {
  Recording* listener = recording();
  if (listener != nullptr) listener->on_launch(call);
  try {
    observer ? observer->on_launch(call) : call.run();
  } catch (...) {
    // This matters only if the step goes on to its end.
    if (listener != nullptr) listener->forbid_replay(str("it catches an error of ", call.name));
    throw;
  }
}

}  // namespace

LaunchObserver::LaunchObserver() : outer_(std::exchange(observer, this)) { ++watching_scopes; }

// A profiler may stop while a later observer lives on.
LaunchObserver::~LaunchObserver() {
  --watching_scopes;
  LaunchObserver** link = &observer;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
}

void report_operand(TensorImpl& tensor, Access access) {
  if (access != Access::kRead) {
    for (LaunchObserver* each = observer; each; each = each->outer_) {
      each->before_write(tensor);
    }
  }
  report_use(tensor);
}

void report_birth(Storage& storage) {
  if (Recording* listener = recording()) listener->on_birth(storage);
  for (LaunchObserver* each = observer; each; each = each->outer_) each->on_birth(storage);
}

void report_death(const Storage& storage) noexcept {
  if (Recording* listener = recording()) listener->on_death(storage);
  for (LaunchObserver* each = observer; each; each = each->outer_) each->on_death(storage);
}

bool is_launch_observed() { return observer != nullptr; }

void fail_mixed_devices(const char* operation, Device one, Device another) {
  fail_in(operation, "one tensor is on ", one, " and another on ", another, "; move one with to()");
}

void launch(const KernelCall& call) {
#ifdef SPOOLGRAD_CUDA
  // Operations check their arguments themselves. A case that one misses must not become a crash.
  for (const Operand& operand : call.operands) {
    if (operand.storage != nullptr && operand.storage->device() != call.device && !call.transfers) {
      fail_mixed_devices(call.name, call.device, operand.storage->device());
    }
  }
#endif
  is_any_thread_watched() ? launch_watched(call) : call.run();
}

void note_host_access(const char* operation, Storage* storage) {
  if (Recording* listener = recording()) listener->on_host_access(operation, storage);
  if (observer != nullptr) observer->on_host_access(operation);
}

std::byte* host_access(const char* operation, const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl(operation);
  SPOOLGRAD_REQUIRE(impl.device.is_cpu(), operation, "the tensor is on ", impl.device,
                    "; bring it over with cpu() first");
  note_host_access(operation, impl.storage.get());
  return address_of(impl);
}

}  // namespace spoolgrad::detail
