#include "autograd/src/inspect/tape_gradients.h"

#include <exception>
#include <map>
#include <unordered_map>
#include <utility>

#include "autograd/src/engine/backward.h"
#include "autograd/src/engine/leaf.h"
#include "autograd/src/inspect/notes.h"
#include "autograd/src/inspect/tape_reader.h"

namespace spoolgrad::detail {
namespace {

// Notes the gradients that reach and leave each entry. Holding them keeps backward from writing
// over them.
class GradientCollector final : public Observer {
 public:
  GradientCollector(const autograd::Tape& tape, TapeGradients& found) : found_(found) {
    for (const auto& shown : tape) shown_[&TapeReader::entry_at(tape, shown.index)] = &shown;
  }

  ~GradientCollector() override {
    for (auto& [grad, original] : originals_) {
      const std::lock_guard lock(grad->mutex);
      std::swap(grad->value, original);
    }
  }

 private:
  void on_derivative_begin(const Step& step) override {
    if (++depth_ > 1) return;
    std::vector<Tensor>& arrived = found_.of_outputs[shown_.at(&step.entry())->index];
    for (size_t i = 0; i < arrived.size(); ++i) arrived[i] = step.grad(i);
  }

  void on_gradients(const Step& step) override {
    if (depth_ > 1) return;
    const autograd::TapeEntry& shown = *shown_.at(&step.entry());
    for (size_t i = 0; i < shown.inputs.size(); ++i) {
      const size_t position = shown.inputs[i].position;
      if (!step.needs(position) || !step.given(position).defined()) continue;
      found_.to_inputs[shown.index][i] = step.input(position).fitted(step.given(position));
    }
  }

  void on_derivative_end(const Step& /*step*/) noexcept override { --depth_; }

  // A user's Function may run a backward pass of its own. That gets copies of .grad() to fill.
  void on_grad_use(const std::shared_ptr<Grad>& grad) override {
    const std::lock_guard lock(grad->mutex);
    const bool is_new = originals_.try_emplace(grad, grad->value).second;
    if (is_new && grad->value.defined()) grad->value = grad->value.clone();
  }

  TapeGradients& found_;
  std::unordered_map<const Entry*, const autograd::TapeEntry*> shown_;
  int depth_ = 0;
  std::map<std::shared_ptr<Grad>, Tensor> originals_;
};

}  // namespace

TapeGradients gradients_of(const autograd::Tape& tape) {
  TapeGradients gradients;
  for (const autograd::TapeEntry& shown : tape) {
    gradients.of_outputs.emplace_back(shown.outputs.size());
    gradients.to_inputs.emplace_back(shown.inputs.size());
  }
  if (tape.empty()) return gradients;

  const OwnWork own_work;
  try {
    GradientCollector collector(tape, gradients);
    rehearse_backward(TapeReader::root_of(tape));
  } catch (const Error& error) {
    gradients.problem = error.msg();
  } catch (const std::exception& error) {
    gradients.problem = error.what();
  }
  return gradients;
}

}  // namespace spoolgrad::detail
