#include "core/src/launch.h"

#include <utility>

#include "core/src/recording.h"

namespace spoolgrad::detail {
namespace {
constinit thread_local LaunchObserver* observer = nullptr;
}

LaunchObserver::LaunchObserver() : outer_(std::exchange(observer, this)) {}
LaunchObserver::~LaunchObserver() { observer = outer_; }

bool is_launch_observed() { return observer != nullptr; }

void fail_mixed_devices(const char* operation, Device one, Device another) {
  fail(operation, ": one tensor is on ", one, " and another on ", another, "; move one with to()");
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
  if (Recording* listener = recording()) listener->on_launch(call);
  if (observer == nullptr) {
    call.run();
  } else {
    observer->on_launch(call);
  }
}

void note_host_access(const char* operation, Storage* storage) {
  if (Recording* listener = recording()) listener->on_host_access(operation, storage);
  if (observer != nullptr) observer->on_host_access(operation);
}

std::byte* host_access(const char* operation, const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl(operation);
  SPOOLGRAD_CHECK(impl.device.is_cpu(), operation, ": the tensor is on ", impl.device,
                  "; bring it over with cpu() first");
  note_host_access(operation, impl.storage.get());
  return address_of(impl);
}

}  // namespace spoolgrad::detail
