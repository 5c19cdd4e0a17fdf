#include "autograd/src/inspect/tape_gradients.h"

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "autograd/src/engine/leaf.h"
#include "autograd/src/inspect/tape_reader.h"
#include "autograd/src/inspect/watcher.h"
#include "core/src/dtypes.h"

// Backward at its plainest. backward.cpp does the same, and also frees, calls hooks and fills
// .grad().

namespace spoolgrad::detail {
namespace {

// A user's Function may run a backward pass of its own, which fills the .grad() of the weights that
// it uses. This gives that pass copies to fill, and puts the originals back.
class GradKeeper {
 public:
  GradKeeper() : outer_(std::exchange(innermost, this)) {}
  GradKeeper(const GradKeeper&) = delete;
  GradKeeper& operator=(const GradKeeper&) = delete;
  ~GradKeeper() {
    innermost = outer_;
    for (auto& [grad, original] : originals_) {
      const std::lock_guard lock(grad->mutex);
      std::swap(grad->value, original);
    }
  }

  void keep(Grad& grad) {
    const bool is_new = originals_.try_emplace(grad.shared_from_this(), grad.value).second;
    if (is_new && grad.value.defined()) grad.value = grad.value.clone();
  }

  static constinit inline thread_local GradKeeper* innermost = nullptr;

 private:
  GradKeeper* outer_;
  std::map<std::shared_ptr<Grad>, Tensor> originals_;
};

void play_for_show(Entry& entry, const autograd::TapeEntry& shown, TapeGradients& gradients) {
  auto& sums = gradients.of_outputs[shown.index];
  for (size_t i = 0; i < sums.size(); ++i) {
    if (sums[i].defined()) sums[i] = sums[i].to(entry.outputs[i].dtype);
  }
  if (shown.is_leaf || std::ranges::none_of(sums, &Tensor::defined)) return;
  Step::Grads arrived = sums;
  Step step(entry, arrived);
  entry.backward(step);

  for (size_t i = 0; i < shown.inputs.size(); ++i) {
    const autograd::TapeInput& input = shown.inputs[i];
    const Tensor& given = step.given(input.position);
    if (!input.entry || !given.defined()) continue;
    const Signature& wanted = step.input(input.position);
    const Tensor part = given.sum_to_size(wanted.sizes).to(wanted.device, wanted.dtype);
    Tensor& sum = gradients.of_outputs[*input.entry][input.output];
    sum = sum.defined() ? sum.to(compute_dtype(wanted.dtype)).add(part) : part;
    gradients.to_inputs[shown.index][i] = part;
  }
}

}  // namespace

void report_grad_change(Grad& grad) {
  if (GradKeeper::innermost != nullptr) GradKeeper::innermost->keep(grad);
}

TapeGradients gradients_of(const autograd::Tape& tape) {
  TapeGradients gradients;
  for (const autograd::TapeEntry& shown : tape) {
    gradients.of_outputs.emplace_back(shown.outputs.size());
    gradients.to_inputs.emplace_back(shown.inputs.size());
  }
  if (tape.empty()) return gradients;

  const Unwatched own_work;
  GradKeeper keeper;
  const Edge& root = TapeReader::root_of(tape);
  gradients.of_outputs.back()[root.input_nr] =
      entry_of(root)->outputs[root.input_nr].zeros().fill_(1);
  try {
    for (size_t i = tape.size(); i-- > 0;) {
      play_for_show(TapeReader::entry_at(tape, i), tape[i], gradients);
    }
  } catch (const std::exception& error) {
    gradients.problem = error.what();
  }
  return gradients;
}

}  // namespace spoolgrad::detail
