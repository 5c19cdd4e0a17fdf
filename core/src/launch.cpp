#include "core/src/launch.h"

namespace spoolgrad::detail {

std::atomic<int> busy_queues{0};
constinit thread_local KernelHolder* KernelHolder::of_this_thread = nullptr;

bool KernelCall::hold_or_wait() const {
  for (const Operand& operand : operands) {
    if (operand.storage != nullptr) run_deferred_kernels(*operand.storage);
  }
  KernelHolder* holder = KernelHolder::current();
  if (holder != nullptr && holder->hold(*this)) return true;
  for (const Operand& operand : operands) {
    if (operand.storage != nullptr) wait_for_held_kernels(*operand.storage, operand.access);
  }
  return false;
}

void fail_mixed_devices(const char* operation, Device one, Device another) {
  fail_in(operation, "one tensor is on ", one, " and another on ", another, "; move one with to()");
}

void launch(const KernelCall& call) {
#ifdef SPOOLGRAD_CUDA
  // Operations check their arguments themselves. A case that one misses must not become a crash.
  for (const Operand& operand : call.operands) {
    const Storage* storage = operand.storage;
    if (storage == nullptr || call.transfers) continue;
    if (storage->device() != call.device) {
      fail_mixed_devices(call.name, call.device, storage->device());
    }
    if (storage->is_pinned()) {
      cuda::wait_for_copies(storage->data(), operand.access != Access::kRead);
    }
  }
#endif
  Observer* observer = is_any_thread_watched() ? Observer::first() : nullptr;
  if (observer != nullptr) return observer->on_launch(call);
  call.run();
}

std::byte* host_access(const char* operation, const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl(operation);
  SPOOLGRAD_REQUIRE(impl.device.is_cpu(), operation, "the tensor is on ", impl.device,
                    "; bring it over with cpu() first");
  note_host_access(operation, impl.storage.get());
  wait_for_held_kernels(*impl.storage, Access::kRead);
  if (impl.storage->is_pinned()) cuda::wait_for_copies(impl.storage->data(), /*will_write=*/true);
  return address_of(impl);
}

}  // namespace spoolgrad::detail
