#include "autograd/src/engine/mistakes.h"

#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/names.h"
#include "core/src/log.h"

namespace spoolgrad::detail {
namespace {

constinit thread_local uint32_t optimizer_steps = 0;
constinit thread_local bool differentiates_by_inputs = false;

}  // namespace

const Entry* origin_of(const Edge& edge, bool through_copies) {
  const Entry* entry = entry_of(edge);
  // The limit keeps a long chain of views from being walked at every call.
  for (int left = 8; entry != nullptr && left > 0; --left) {
    const bool passes_on =
        entry->op->kind == Op::kView || (through_copies && entry->op->kind == Op::kCopies);
    if (!passes_on || entry->inputs.size() != 1) break;
    entry = entry_of(entry->inputs[0]);
  }
  return entry;
}

void note_known(const Tensor& tensor) {
  if (tensor.defined() && tensor.impl().grad) tensor.impl().grad->grad->note_known();
}

void note_gradient_by_inputs() { differentiates_by_inputs = true; }
void note_optimizer_step() { ++optimizer_steps; }

void warn_if_forgotten(Grad& grad) {
  if (grad.is_known.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(grad.mutex);
  if (!grad.value.defined()) grad.steps_at_first_gradient = optimizer_steps;
  if (optimizer_steps <= grad.steps_at_first_gradient) return;
  if (grad.tensor == nullptr || !grad.tensor->leaf) return;
  grad.note_known();
  const SharedName given = name_of(*grad.tensor);
  if (differentiates_by_inputs && !(given && given->owner)) return;
  const std::string name = full_name(given);
  const std::string leaf =
      str(name.empty() ? "a tensor" : str("the tensor '", name, "'"), ' ', grad.value.sizes());
  lock.unlock();
  warn_of_mistake("backward",
                  " gets gradients, but no optimizer has it, so it is not trained; "
                  "add it with register_parameter, or its layer with register_module, or if it "
                  "should stay as it is, call requires_grad_(false)",
                  leaf);
}

}  // namespace spoolgrad::detail
