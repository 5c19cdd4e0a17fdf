#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <type_traits>

#include "core/src/cuda_backend.h"
#include "core/src/held_kernels.h"
#include "core/src/kernel_kind.h"
#include "core/src/layout.h"
#include "core/src/storage.h"

// The one seam between operations and kernels. Only kernels touch tensor data, every kernel is
// called through launch(), and a call is a plain value: so it can be watched, timed or kept.

namespace spoolgrad::detail {

/// Memory that a kernel touches. One with no storage is absent, and its pointer is null; except in
/// a plan, which puts a whole address in `byte_offset`.
struct Operand {
  static Operand at(const void* address) { return {nullptr, reinterpret_cast<uintptr_t>(address)}; }

  Storage* storage = nullptr;
  size_t byte_offset = 0;
  Access access = Access::kRead;
};

inline Operand operand(const Tensor& tensor, Access access) {
  if (!tensor.defined()) return {};
  TensorImpl& impl = tensor.impl();
  notify(&Observer::on_tensor_use, impl, access);
  return {impl.storage.get(), static_cast<size_t>(impl.offset) * elementSize(impl.dtype), access};
}
inline Operand reads(const Tensor& tensor) { return operand(tensor, Access::kRead); }
inline Operand writes(const Tensor& tensor) { return operand(tensor, Access::kWrite); }
inline Operand updates(const Tensor& tensor) { return operand(tensor, Access::kReadWrite); }

/// The operands as a kernel sees them: `data.get<float>(0)` is the first element of the first.
class Pointers {
 public:
  explicit Pointers(const Operand* operands) : operands_(operands) {}

  template <class T = std::byte>
  T* get(size_t index) const {
    const Operand& chosen = operands_[index];
    if (chosen.storage == nullptr) return reinterpret_cast<T*>(chosen.byte_offset);
    return reinterpret_cast<T*>(chosen.storage->data() + chosen.byte_offset);
  }

 private:
  const Operand* operands_;
};

class Fields;

/// Each struct of arguments has this, as one line of ops/src/kernels/fields.cpp.
template <class Arguments>
void list_fields(const Arguments& arguments, Fields& fields);

/// One call of a kernel. Its arguments are bytes that hold no pointer, so a copy is as good.
struct KernelCall {
  const char* name;
  void (*kernel)(const void* arguments, Pointers data);
  const void* arguments;
  /// How many of their bytes are in use.
  size_t argument_bytes;
  ArrayRef<Operand> operands;
  /// Where it runs, and where its operands are.
  Device device = kCPU;
  /// Whether it moves data between devices. Then its operands are on several, and it may wait for
  /// the GPU; any other call on a GPU only enqueues work.
  bool transfers = false;
  /// Lists the arguments by name. Their bytes cannot be compared, since some are never set.
  void (*describe)(const void* arguments, Fields& fields) = nullptr;
  KernelKind kind = KernelKind::kOther;
  /// Whether on the CPU it writes so much that fusing it with the next kernels may pay.
  bool is_large = false;

  /// Runs it now, unless capture() holds it back.
  void run() const {
    if ((is_large || device.is_cuda() || are_kernels_held()) && hold_or_wait()) return;
    run_at_once();
  }
  void run_at_once() const {
    if (device.is_cuda()) return cuda::run_call(*this);
    kernel(arguments, Pointers(operands.data()));
  }

 private:
  bool hold_or_wait() const;
};

/// Throws if an operand is on another device than the call.
void launch(const KernelCall& call);

template <auto kKernel, class Arguments>
void call_kernel(const void* arguments, Pointers data) {
  kKernel(*static_cast<const Arguments*>(arguments), data);
}

/// A call of `kKernel(arguments, pointers)`. It points to `arguments` and `operands`.
template <auto kKernel, class Arguments>
KernelCall kernel_call(const char* name, const Arguments& arguments, ArrayRef<Operand> operands,
                       Device device = kCPU, bool transfers = false) {
  static_assert(std::is_trivially_copyable_v<Arguments>);
  KernelCall call{
      name,     call_kernel<kKernel, Arguments>, &arguments, sizeof(Arguments), operands, device,
      transfers};
  call.describe = [](const void* bytes, Fields& fields) {
    list_fields(*static_cast<const Arguments*>(bytes), fields);
  };
  if constexpr (requires { Arguments::kKind; }) call.kind = Arguments::kKind;
  if constexpr (requires { arguments.is_large(); }) call.is_large = arguments.is_large();
  if constexpr (requires { arguments.used_bytes(); }) call.argument_bytes = arguments.used_bytes();
  return call;
}

/// Throws the Error for two tensors of one operation that are on different devices.
[[noreturn]] void fail_mixed_devices(const char* operation, Device one, Device another);

/// Tells the observers that the host is about to depend on kernels' results.
inline void note_host_access(const char* operation, Storage* storage = nullptr) {
  notify(&Observer::on_host_access, operation, storage);
}

/// The one door through which the host reaches the elements of a CPU tensor. It writes only to one
/// that it has just made.
std::byte* host_access(const char* operation, const Tensor& tensor);

}  // namespace spoolgrad::detail
