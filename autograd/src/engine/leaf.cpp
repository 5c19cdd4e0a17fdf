#include "autograd/src/engine/leaf.h"

#include <atomic>
#include <utility>

#include "autograd/src/engine/mistakes.h"
#include "autograd/src/engine/recording.h"
#include "autograd/src/engine/view_history.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "core/src/log.h"
#include "core/src/observer.h"

namespace spoolgrad {
namespace detail {
namespace {

// Where the tape ends: it puts the gradient in a leaf's .grad().
class LeafEntry final : public Entry {
 public:
  static constexpr Op kOp{"accumulate_grad"};

  LeafEntry(const TensorImpl& leaf, const std::shared_ptr<Grad>& grad)
      : Entry(kOp, kOp.name), grad_(grad) {
    static std::atomic<int64_t> last_leaf{0};
    sequence = --last_leaf;
    outputs.emplace_back(leaf);
  }

  void backward(Step& step) override {
    SPOOLGRAD_REQUIRE(!released, "backward", "a leaf ", IntArrayRef(outputs[0].sizes),
                      " has changed its shape, dtype or device since the forward pass");
    std::shared_ptr<Grad> grad = grad_.lock();
    if (grad && grad->wanted) step.deliveries().add(std::move(grad), step.take_grad());
  }

  Tensor value() const {
    const std::shared_ptr<Grad> grad = grad_.lock();
    if (!grad || released) return {};
    const std::lock_guard lock(grad->mutex);
    const TensorImpl* leaf = grad->tensor;
    if (leaf == nullptr || leaf->entry.get() != this) return {};
    return make_alias(leaf->storage, leaf->dtype, leaf->device, leaf->sizes, leaf->strides,
                      leaf->offset);
  }

 private:
  std::weak_ptr<Grad> grad_;
};

// Gives a leaf an entry that suits its present elements, and keeps its hooks.
void renew_leaf_entry(const Tensor& leaf) {
  GradSlot& slot = grad_slot(leaf);
  auto* old = static_cast<Entry*>(slot.leaf_entry.get());
  if (old == nullptr || !old->outputs[0].fits(leaf)) {
    auto* fresh = new LeafEntry(leaf.impl(), slot.grad);
    if (old != nullptr) {
      fresh->hooks = std::move(old->hooks);
      old->released = true;
    }
    slot.leaf_entry = Ref<autograd::Node>::adopt(fresh);
  }
  set_history(leaf, {slot.leaf_entry});
}

Hooks& hooks_of(const Edge& edge) {
  std::unique_ptr<Hooks>& hooks = entry_of(edge)->hooks;
  if (!hooks) hooks = std::make_unique<Hooks>();
  return *hooks;
}

void check_differentiable(const char* operation, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true), operation, "a tensor of ", dtype,
                    " cannot require grad; only floating and complex ones can");
}

}  // namespace

template <>
void destroy<GradSlot>(Counted* object) noexcept {
  const std::unique_ptr<GradSlot> slot(static_cast<GradSlot*>(object));
  const std::lock_guard lock(slot->grad->mutex);
  slot->grad->tensor = nullptr;
}

GradSlot& grad_slot(const Tensor& tensor) {
  Ref<GradSlot>& slot = tensor.impl("grad").grad;
  if (!slot) {
    slot = Ref<GradSlot>::adopt(new GradSlot);
    slot->grad->tensor = &tensor.impl();
  }
  return *slot;
}

Tensor value_of_leaf(const Entry& entry) { return static_cast<const LeafEntry&>(entry).value(); }

void Grad::prepare(Tensor& gradient) {
  if (is_any_thread_watched()) notify(&Observer::on_grad_use, shared_from_this());
  warn_if_forgotten(*this);
  const std::lock_guard lock(mutex);
  if (!value.defined()) {
    gradient = exclusive(std::move(gradient));
    return;
  }
  SPOOLGRAD_REQUIRE(Signature(gradient.impl()).fits(value), "backward", "cannot add a ",
                    gradient.dtype(), " gradient ", gradient.sizes(), " to a .grad() that is ",
                    value.dtype(), ' ', value.sizes(), "; reset it with mutable_grad() = Tensor()");
}

void Grad::accumulate(Tensor gradient) {
  const std::lock_guard lock(mutex);
  const bool is_16_bit = compute_dtype(gradient.dtype()) != gradient.dtype();
  if (!value.defined()) {
    value = std::move(gradient);
    if (is_16_bit) unrounded_sum().reset();
    return;
  }
  const bool adds_in_place = !is_recording && !value.requires_grad() && !overlaps_itself(value);
  if (is_16_bit) {
    // The value gets the history of the plain sum, and the digits of the float32 one.
    add_in_float32(gradient);
    if (!adds_in_place) value = value.add(gradient);
    const NoGradGuard keeps_history;
    value.copy_(unrounded_sum());
  } else if (adds_in_place) {
    value.add_(gradient);
  } else {
    value = value.add(gradient);
  }
}

// It is kept as a Grad, so that observers follow it as they do any gradient.
Tensor& Grad::unrounded_sum() {
  if (!unrounded) unrounded = std::make_shared<Grad>();
  notify(&Observer::on_grad_use, unrounded);
  return unrounded->value;
}

// The sum counts only where it still rounds to the value, which the program may have written to.
void Grad::add_in_float32(const Tensor& gradient) {
  const NoGradGuard no_grad;
  Tensor& sum = unrounded_sum();
  if (sum.defined() && sum.is_same_size(value) && sum.device() == value.device()) {
    sum.copy_(sum.where(sum.to(value.dtype()).eq(value), value));
  } else {
    sum = value.to(kFloat32);
  }
  sum.add_(gradient);
}

void Deliveries::deliver() {
  const InnerSteps of_the_pass;
  for (auto& [grad, gradient] : waiting_) grad->prepare(gradient);
  for (auto& [grad, gradient] : waiting_) grad->accumulate(std::move(gradient));
  waiting_.clear();
}

void move_retained_grad(TensorImpl& tensor, const Edge& new_history) {
  GradSlot& slot = *tensor.grad;
  if (!slot.retains) return;
  if (tensor.entry) {
    std::erase_if(hooks_of({tensor.entry}).retained,
                  [&](const auto& retained) { return retained.second.lock() == slot.grad; });
  }
  slot.retains = new_history.is_valid();
  if (slot.retains) hooks_of(new_history).retained.emplace_back(new_history.input_nr, slot.grad);
}

bool is_unshared(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  return impl.owners() == 1 && impl.storage->owners() == 1 && !impl.base &&
         !(impl.entry && impl.leaf) && !impl.storage->is_borrowed() &&
         (impl.contiguous || is_dense(tensor));
}

bool is_exclusive(const Tensor& tensor) { return tensor.is_contiguous() && is_unshared(tensor); }

Tensor exclusive(Tensor tensor) {
  if (is_exclusive(tensor)) return tensor;
  return tensor.is_contiguous() ? tensor.clone() : tensor.contiguous();
}

void replace_elements(const char* operation, const Tensor& tensor, const Tensor& source) {
  TensorImpl& impl = tensor.impl(operation);
  const TensorImpl& elements = source.impl(operation);
  relink_if_stale(tensor);
  SPOOLGRAD_REQUIRE(tensor.is_leaf(), operation, "the tensor was made by a recorded operation, ",
                    "whose derivative would no longer match it; detach() it first");
  if (impl.entry) check_differentiable(operation, elements.dtype);
  if (impl.storage != elements.storage) impl.base = nullptr;
  adopt_elements(impl, elements);
  if (impl.entry) renew_leaf_entry(tensor);
}

}  // namespace detail

Tensor& Tensor::requires_grad_(bool required) const {
  detail::TensorImpl& tensor = impl("requires_grad_");
  detail::note_use(tensor);
  detail::relink_if_stale(*this);
  if (!is_leaf()) {
    SPOOLGRAD_REQUIRE(required, "requires_grad_",
                      "only a leaf can stop requiring grad; use detach() ",
                      "on the result of an operation");
    return self();
  }
  if (required == requires_grad()) return self();
  if (required) {
    detail::check_differentiable("requires_grad_", tensor.dtype);
    // A view that becomes a leaf starts a history of its own, as the base of its own views.
    tensor.base = nullptr;
    tensor.cut_off = false;
    detail::renew_leaf_entry(*this);
    ++tensor.rewrites;
  } else {
    detail::set_history(*this, {});
  }
  detail::grad_slot(*this).grad->wanted = required;
  return self();
}

detail::Ref<autograd::Node> Tensor::grad_fn() const {
  autograd::Edge edge = detail::history_of(*this);
  return is_leaf() ? nullptr : std::move(edge.function);
}

int64_t Tensor::output_nr() const { return detail::history_of(*this).input_nr; }

const Tensor& Tensor::grad() const {
  static const Tensor kNone;
  detail::TensorImpl& tensor = impl("grad");
  detail::note_use(tensor);
  if (!tensor.leaf && !retains_grad() && !(tensor.grad && tensor.grad->grad->value.defined())) {
    detail::warn_of_mistake(
        "grad",
        "this tensor is the result of an operation, and backward fills .grad() only for a leaf; "
        "call retain_grad() before backward. A weight stops being a leaf after "
        "w = w - lr * w.grad(): write w -= lr * w.grad(), under NoGradGuard");
  }
  if (!tensor.grad) return kNone;
  tensor.grad->grad->note_known();
  detail::notify(&detail::Observer::on_grad_use, tensor.grad->grad);
  return tensor.grad->grad->value;
}

Tensor& Tensor::mutable_grad() const {
  const std::shared_ptr<detail::Grad>& grad = detail::grad_slot(*this).grad;
  detail::note_use(*impl_);
  grad->note_known();
  detail::notify(&detail::Observer::on_grad_use, grad);
  return grad->value;
}

void Tensor::retain_grad() const {
  const autograd::Edge edge = detail::history_of(*this);
  SPOOLGRAD_REQUIRE(edge.is_valid(), "retain_grad", "the tensor does not require grad");
  if (is_leaf()) return;
  detail::grad_slot(*this).retains = true;
  detail::move_retained_grad(*impl_, edge);
}

bool Tensor::retains_grad() const { return impl("retains_grad").grad && impl_->grad->retains; }

unsigned Tensor::add_hook(detail::Hook hook) const {
  const autograd::Edge edge = detail::history_of(*this);
  SPOOLGRAD_REQUIRE(edge.is_valid(), "register_hook", "the tensor does not require grad");
  const auto shared = std::make_shared<detail::Hook>(std::move(hook));
  auto& functions = detail::hooks_of(edge).functions;
  std::erase_if(functions, [](const auto& function) { return !*function.second; });
  functions.emplace_back(edge.input_nr, shared);
  detail::GradSlot& slot = detail::grad_slot(*this);
  slot.grad->note_known();
  slot.hooks[slot.hooks_made] = shared;
  return slot.hooks_made++;
}

void Tensor::remove_hook(unsigned number) const {
  detail::GradSlot& slot = detail::grad_slot(*this);
  SPOOLGRAD_REQUIRE(number < slot.hooks_made, "remove_hook", "the tensor has no hook ", number);
  if (const auto hook = slot.hooks[number].lock()) *hook = nullptr;
  slot.hooks.erase(number);
}

Tensor Tensor::detach() const {
  impl("detach");
  return detail::make_alias(*this);
}

Tensor& Tensor::detach_() const {
  if (is_leaf()) return requires_grad_(false);
  SPOOLGRAD_REQUIRE(!is_view(), "detach_", "a view shares its base's history; use detach()");
  detail::set_history(*this, {});
  return self();
}

void Tensor::set_data(const Tensor& source) const {
  detail::replace_elements("set_data", *this, source);
  impl_->base = nullptr;
  impl_->cut_off = false;
}

}  // namespace spoolgrad
