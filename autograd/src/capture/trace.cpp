#include "autograd/src/capture/trace.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "autograd/src/engine/write.h"
#include "core/src/generator_impl.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

template <class Handle, class Impl>
std::shared_ptr<const Handle> one_handle_to(Impl& object) {
  struct Handles {
    std::mutex mutex;
    std::unordered_map<const Impl*, std::weak_ptr<const Handle>> of;
    size_t sweep_at = 64;
  };
  static Handles& handles = *new Handles;  // never destroyed: a static object may hold a step

  const std::lock_guard lock(handles.mutex);
  if (handles.of.size() >= handles.sweep_at) {
    std::erase_if(handles.of, [](const auto& entry) { return entry.second.expired(); });
    handles.sweep_at = 2 * handles.of.size() + 64;
  }
  std::weak_ptr<const Handle>& known = handles.of[&object];
  auto handle = known.lock();
  if (!handle) known = handle = std::make_shared<const Handle>(Ref<Impl>::share(&object));
  return handle;
}

bool has_a_grad(const TensorImpl& tensor) {
  return tensor.grad && tensor.grad->grad->value.defined();
}

// A view's entry follows from its base, and is made anew after each write to that.
std::optional<int64_t> history_number(const TensorImpl& tensor) {
  if (tensor.leaf || tensor.base || !tensor.entry) return std::nullopt;
  return static_cast<const Entry&>(*tensor.entry).sequence;
}

std::pair<size_t, unsigned> hook_marks(const TensorImpl& tensor) {
  if (!tensor.grad || tensor.grad->hooks.empty()) return {};
  return {tensor.grad->hooks.size(), tensor.grad->hooks.rbegin()->first};
}

std::string shapes_of(const TracedCall& call, bool written) {
  std::string text;
  for (const TracedOperand& operand : call.operands) {
    if (operand.buffer == TracedOperand::kAbsent) continue;
    if ((operand.access != Access::kRead) == written) text += str(' ', IntArrayRef(operand.sizes));
  }
  return text;
}

}  // namespace

Window::Window(const TensorImpl& tensor)
    : dtype(tensor.dtype),
      device(tensor.device),
      offset(tensor.offset),
      sizes(tensor.sizes),
      strides(tensor.strides) {}

bool Window::operator==(const Window& other) const {
  return dtype == other.dtype && device == other.device && offset == other.offset &&
         IntArrayRef(sizes) == other.sizes && IntArrayRef(strides) == other.strides;
}

Tensor Window::over(Ref<Storage> storage) const {
  return make_alias(std::move(storage), dtype, device, sizes, strides, offset);
}

OutsideTensor::OutsideTensor(TensorImpl& tensor, size_t buffer_number)
    : handle(one_handle_to<Tensor>(tensor)),
      storage(tensor.storage),
      buffer(buffer_number),
      window(tensor),
      requires_grad(handle->requires_grad()),
      has_grad(has_a_grad(tensor)),
      is_exposed(storage->is_exposed()),
      history(history_number(tensor)),
      hooks(hook_marks(tensor)) {}

bool OutsideTensor::has_same_elements() const {
  const TensorImpl& tensor = handle->impl();
  return tensor.storage == storage && window.is_that_of(tensor);
}

bool OutsideTensor::is_unchanged() const {
  const TensorImpl& tensor = handle->impl();
  return !is_gone() && has_same_elements() && handle->requires_grad() == requires_grad &&
         has_a_grad(tensor) == has_grad && storage->is_exposed() == is_exposed &&
         history_number(tensor) == history && hook_marks(tensor) == hooks;
}

std::shared_ptr<const Generator> shared_handle(GeneratorImpl& generator) {
  return one_handle_to<Generator>(generator);
}

std::vector<CallRange> uses_of_buffers(const Trace& trace) {
  std::vector<CallRange> uses(trace.buffers.size(), {trace.calls.size(), 0});
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    for (const TracedOperand& operand : trace.calls[i].operands) {
      if (operand.buffer == TracedOperand::kAbsent) continue;
      uses[operand.buffer] = {std::min(uses[operand.buffer].begin, i), i + 1};
    }
  }
  return uses;
}

size_t first_position(TensorList arguments, size_t position) {
  size_t first = 0;
  while (!arguments[first].is_same(arguments[position])) ++first;
  return first;
}

Tensor buffer_like(const Tensor& argument) {
  if (!argument.defined()) return {};
  return make_tensor("capture", argument.sizes(), argument.strides(), argument.dtype(),
                     argument.device());
}

void copy_argument(const Tensor& copy, const Tensor& argument) {
  if (argument.defined()) copy_to_same_layout(copy, argument);
}

std::string shapes_of(const TracedCall& call) {
  const std::string read = shapes_of(call, false);
  return shapes_of(call, true) + (read.empty() ? "" : " <-") + read;
}

}  // namespace spoolgrad::detail
