#include "nn/src/extra/onnx/contents.h"

#include "autograd/src/engine/names.h"
#include "core/src/layout.h"

namespace spoolgrad::detail::onnx {

CallId Contents::append(Call call) {
  calls_.push_back(std::move(call));
  return std::ssize(calls_) - 1;
}

CallId Contents::add(Call call, const Tensor& result) {
  call.dtype = result.dtype();
  call.sizes = result.sizes().vec();
  return append(std::move(call));
}

Contents::Layout Contents::layout_of(const Tensor& tensor) {
  return {tensor.dtype(), tensor.storage_offset(), tensor.sizes().vec(), tensor.strides().vec()};
}

// Two views can have one layout at these sizes and not at others, so the tensor's own comes first.
// One from detach() has none, and takes the latest.
Contents::View* Contents::find(Block& block, const Tensor& tensor) {
  const auto [first, last] = block.views.equal_range(layout_of(tensor));
  for (auto each = last; each != first;) {
    if ((--each)->second.tensor == &tensor.impl()) return &each->second;
  }
  return first == last ? nullptr : &std::prev(last)->second;
}

/// After a write that no observer hears of, the content is unknown.
void Contents::check_unseen_writes(Block& block, const Storage& storage) {
  const char* write = nullptr;
  if (block.is_new && storage.version() > block.seen_writes) write = "a write on another thread";
  if ((block.is_filled_by_host || storage.is_borrowed()) && storage.device().is_cpu() &&
      !block.last_kernel) {
    const std::string_view bytes(reinterpret_cast<const char*>(storage.data()), storage.bytes());
    if (!block.literal) block.literal = bytes;
    if (block.literal != bytes) write = "a write through a pointer to a tensor in use";
  }
  if (write == nullptr) return;
  block.last_kernel = Call{"unknown", write};
  block.seen_writes = storage.version();
  ++block.version;
}

CallId Contents::read(const Tensor& tensor) {
  if (!tensor.defined()) return kUndefinedTensor;
  Block& block = block_of(tensor);
  check_unseen_writes(block, *tensor.impl().storage);
  if (View* view = find(block, tensor)) return current_value(block, *view);
  const CallId value = add(origin_of(block, tensor), tensor);
  block.views.emplace(layout_of(tensor),
                      View{&tensor.impl(), nullptr, value, value, block.version});
  return value;
}

CallId Contents::current_value(const Block& block, View& view) {
  std::vector<View*> stale;
  for (View* each = &view; each && each->version != block.version; each = each->base) {
    stale.push_back(each);
  }
  for (; !stale.empty(); stale.pop_back()) {
    View& updated = *stale.back();
    Call unknown = block.last_kernel.value_or(Call{"unknown", "as_strided"});
    unknown.dtype = calls_[updated.value].dtype;
    unknown.sizes = calls_[updated.value].sizes;
    updated.value = updated.base ? take_again(updated, updated.base->value, unknown.dtype)
                                 : append(std::move(unknown));
    updated.version = block.version;
  }
  return view.value;
}

CallId Contents::take_again(const View& view, CallId base, ScalarType dtype) {
  Call again = calls_[view.taken_by];
  again.inputs = {base};
  again.dtype = dtype;
  return append(std::move(again));
}

void Contents::write(const Tensor& tensor, CallId value) {
  Block& block = block_of(tensor);
  View* view = find(block, tensor);
  if (view == nullptr) {
    block.views.emplace(layout_of(tensor),
                        View{&tensor.impl(), nullptr, value, value, block.version});
    return;
  }
  if (view->base != nullptr) current_value(block, *view->base);
  ++block.version;
  for (;; view = view->base) {
    view->value = value;
    view->version = block.version;
    if (view->base == nullptr) return;

    // The same view of the base's positions shows where the new elements go.
    Call part{"positions", calls_[value].name, calls_[value].path};
    part.dtype = kInt64;
    part.sizes = calls_[view->base->value].sizes;
    const CallId positions = take_again(*view, append(part), kInt64);
    part.kind = "write_part";
    part.inputs = {view->base->value, positions, value};
    part.dtype = tensor.dtype();
    value = append(std::move(part));
  }
}

void Contents::add_view(const Tensor& view, const Tensor& base, CallId call) {
  Block& block = block_of(base);
  const View taken{&view.impl(), find(block, base), call, call, block.version};
  block.views.emplace(layout_of(view), taken);
}

/// Where a tensor comes from that no known operation gave.
Call Contents::origin_of(const Block& block, const Tensor& tensor) const {
  if (block.last_kernel) return *block.last_kernel;
  const Unobserved unobserved;
  // The program may free or change memory of its own.
  if (block.is_filled_by_host || tensor.impl().storage->is_borrowed()) {
    if (block.version > 0) return {"unknown", "as_strided"};
    return {.kind = "literal", .name = weight_name(tensor), .constant = tensor.detach().clone()};
  }
  if (!block.is_new) {
    Call weight{.kind = "weight", .name = weight_name(tensor), .constant = tensor.detach()};
    weight.attributes.add("version", tensor._version());
    return weight;
  }
  if (!block.views.empty()) return {"unknown", "as_strided"};
  Call uninitialised{"full", "empty"};
  uninitialised.attributes.add("value", 0);
  return uninitialised;
}

std::string Contents::weight_name(const Tensor& tensor) const {
  const auto [first, last] = names_.equal_range(tensor.impl().storage.get());
  for (auto each = first; each != last; ++each) {
    if (same_elements(each->second.second, tensor)) return each->second.first;
  }
  return full_name(name_of(tensor.impl()));
}

void Contents::note_kernel(const Storage& storage, const Call& unknown, bool is_known) {
  Block& block = blocks_[&storage];
  block.last_kernel = unknown;
  if (!is_known) ++block.version;
}

bool Contents::allow_host(const Storage& storage) {
  Block& block = blocks_[&storage];
  if (!block.is_new || block.last_kernel || !block.views.empty()) return false;
  return block.is_filled_by_host = true;
}

bool Contents::is_old(const Storage& storage) const {
  const auto found = blocks_.find(&storage);
  return found == blocks_.end() || !found->second.is_new;
}

}  // namespace spoolgrad::detail::onnx
