#include "autograd/src/engine/backward.h"

#include <spoolgrad/autograd/backward.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/mistakes.h"
#include "autograd/src/engine/recording.h"
#include "autograd/src/engine/waiting.h"
#include "autograd/src/engine/write.h"
#include "core/src/autocast_state.h"
#include "core/src/layout.h"

namespace spoolgrad {
namespace detail {

// Tells the observers that an entry has been played, even if that threw.
struct ObservedDerivative {
  ~ObservedDerivative() { notify(&Observer::on_derivative_end, step); }
  const Step& step;
};

// One run of the tape in reverse. An entry is recorded after its inputs, so by the time it is the
// latest one waiting, all that used its outputs have been played and its gradients are complete.
// A pass keeps its state to itself: passes may nest, run on several threads, or end by throwing.
class BackwardPass {
 public:
  BackwardPass(const char* operation, std::optional<bool> retain_graph, bool create_graph)
      : operation_(operation),
        retain_graph_(retain_graph.value_or(create_graph)),
        recording_(create_graph) {}

  // Starts from `outputs`, each weighted by its gradient; one element alone needs none.
  void seed(TensorList outputs, TensorList gradients) {
    SPOOLGRAD_REQUIRE(gradients.empty() || gradients.size() == outputs.size(), operation_, "got ",
                      outputs.size(), " outputs but ", gradients.size(), " gradients for them");
    for (size_t i = 0; i < outputs.size(); ++i) {
      Tensor gradient = first_gradient(outputs[i], gradients.empty() ? Tensor() : gradients[i]);
      seed(history_of(outputs[i]), std::move(gradient));
    }
  }
  void seed(Edge root, Tensor gradient) {
    send(roots_.emplace_back(std::move(root)), std::move(gradient));
  }

  // Limits the pass to the entries that lead to `inputs`, whose gradients run() then returns.
  void aim_at(TensorList inputs, bool fills_retained) {
    fills_retained_ = fills_retained;
    note_gradient_by_inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Edge& edge = targets_.emplace_back(history_of(inputs[i]));
      SPOOLGRAD_REQUIRE(edge.is_valid(), operation_, "input ", i, " does not require grad");
      note_known(inputs[i]);
      targets_of_.emplace(entry_of(edge), i);
    }
    for (const Entry* entry : reachable_oldest_first()) {
      const auto wanted = [&](const Edge& edge) { return is_wanted(edge); };
      if (std::any_of(entry->inputs.begin(), entry->inputs.end(), wanted)) to_play_.insert(entry);
    }
  }

  std::vector<Tensor> run() {
    std::vector<Tensor> found(targets_.size());
    while (!waiting_.empty()) {
      const auto latest = waiting_.take_latest();
      auto& [entry, gradients, is_widened, has_lent] = *latest;
      if (has_lent) {
        SPOOLGRAD_REQUIRE(!entry->hooks, operation_, "a view got a hook or retain_grad() after a ",
                          "part of its gradient had passed; add that before backward");
        if (!gradients[0].defined()) continue;
      }
      if (is_widened && (!entry->edits_gradient || is_watched(entry))) {
        round_to_outputs(*entry, gradients);
      }
      if (entry->hooks && !is_rehearsal) call_hooks(*entry, gradients);
      if (!targets_.empty()) {
        for (auto [target, end] = targets_of_.equal_range(entry); target != end; ++target) {
          found[target->second] = gradients[targets_[target->second].input_nr];
        }
        if (!to_play_.contains(entry)) continue;
      }
      play(*entry, gradients);
    }
    return found;
  }

  // Step::sum_so_far(). In x[i][t], the view x[i] has no sum of its own, and lends its part of x's.
  // The limit keeps a long chain of views from being walked at each of its steps.
  Tensor sum_at(const Edge& edge, int views_left = 8) {
    Entry* entry = entry_of(edge);
    if (is_rehearsal || entry == nullptr) return {};
    Waiting& waiting = waiting_[entry];
    if (Tensor& sum = waiting.gradients[edge.input_nr]; sum.defined()) {
      waiting.widen(sum);
      if (!is_unshared(sum)) sum = exclusive(std::move(sum));
      return sum;
    }
    if (entry->op->kind != Op::kView || is_watched(entry) || views_left == 0) return {};
    Tensor sum = sum_at(entry->inputs[0], views_left - 1);
    if (sum.defined()) sum = entry->same_view_of(sum);
    waiting.has_lent |= sum.defined();
    return sum;
  }

  bool is_rehearsal = false;
  // What run() has found for each .grad().
  Deliveries deliveries;

 private:
  Tensor first_gradient(const Tensor& output, const Tensor& given) const {
    const TensorImpl& impl = output.impl(operation_);
    SPOOLGRAD_REQUIRE(
        output.requires_grad(), operation_, "the tensor does not require grad: ",
        "nothing that it came from does, or it was made under NoGradGuard. If you update a weight ",
        "there, w = w - lr * w.grad() replaces it with such a tensor: write w -= lr * w.grad()");
    if (given.defined()) {
      SPOOLGRAD_REQUIRE(given.device() == impl.device, operation_, "the gradient is on ",
                        given.device(), " but the output on ", impl.device, "; move it with to()");
      SPOOLGRAD_REQUIRE(
          broadcasts_to(output.sizes(), given.sizes()) && given.is_complex() == output.is_complex(),
          operation_, "a ", given.dtype(), " gradient ", given.sizes(), " does not fit the ",
          impl.dtype, " output ", output.sizes());
      return is_recording ? given : given.detach();
    }
    SPOOLGRAD_REQUIRE(impl.numel == 1 && !output.is_complex(), operation_, "the ", impl.dtype,
                      " output ", output.sizes(), " is not one real number; reduce it with sum() ",
                      "or mean(), or pass a gradient of its shape");
    return make_tensor(operation_, impl.sizes, impl.dtype, impl.device).fill_(1);
  }

  void play(Entry& entry, Step::Grads& gradients) {
    // On a long tape the older entries have left the cache, so ask for them ahead of send().
    for (const Edge& edge : entry.inputs) {
      if (edge.is_valid()) __builtin_prefetch(&entry_of(edge)->outputs);
    }
    Step step(entry, gradients, *this);
    if (!targets_.empty()) {
      for (size_t i = 0; i < entry.inputs.size(); ++i) {
        step.input_grads_[i].unwanted = !is_wanted(entry.inputs[i]);
      }
    }
    const ObservedDerivative observed{step};
    notify(&Observer::on_derivative_begin, step);
    entry.backward(step);
    notify(&Observer::on_gradients, step);
    // Letting go first leaves more gradients unshared, and those can be added to in place.
    gradients.clear();
    if (!retain_graph_) entry.release();
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      Tensor& gradient = step.input_grads_[i].value;
      if (!gradient.defined() || !step.needs(i)) continue;
      send(entry.inputs[i], std::move(gradient), i == 0 && entry.edits_gradient);
    }
  }

  // Adds a gradient to those that wait at the far end of an edge. One that passes from write to
  // write stays in float32, or each would convert all of it.
  void send(const Edge& edge, Tensor gradient, bool stays_wide = false) {
    Entry* entry = entry_of(edge);
    const Signature& wanted = entry->outputs[edge.input_nr];
    Waiting& waiting = waiting_[entry];
    if (!wanted.fits(gradient)) {
      if (!stays_wide) gradient = wanted.fitted(gradient);
      waiting.is_widened |= stays_wide;
    }
    Tensor& sum = waiting.gradients[edge.input_nr];
    if (!sum.defined()) {
      sum = std::move(gradient);
      return;
    }
    waiting.widen(sum);
    if (is_recording || !is_exclusive(sum)) {
      sum = sum.add(gradient);
    } else {
      add_elements(sum, gradient);
    }
  }

  static void round_to_outputs(const Entry& entry, Step::Grads& gradients) {
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].defined()) gradients[i] = gradients[i].to(entry.outputs[i].dtype);
    }
  }

  void call_hooks(Entry& entry, Step::Grads& gradients) {
    // A copy, because a hook may add or remove hooks.
    const Hooks hooks = *entry.hooks;
    for (const auto& [output, shared] : hooks.functions) {
      Tensor& gradient = gradients[output];
      const Hook hook = *shared;
      if (!hook || !gradient.defined()) continue;
      gradient = exclusive(std::move(gradient));
      Tensor changed = hook(gradient);
      if (!changed.defined()) continue;
      SPOOLGRAD_REQUIRE(entry.outputs[output].fits(changed), operation_, "a hook was given a ",
                        gradient.dtype(), " gradient ", gradient.sizes(), " but returned a ",
                        changed.dtype(), " one ", changed.sizes());
      gradient = is_recording ? changed : changed.detach();
    }
    for (const auto& [output, weak] : hooks.retained) {
      const auto grad = weak.lock();
      if (grad && fills_retained_ && gradients[output].defined()) {
        deliveries.add(grad, gradients[output]);
      }
    }
  }

  // Whether somebody will see the gradients of its outputs.
  bool is_watched(const Entry* entry) const {
    return is_rehearsal || entry->hooks || targets_of_.contains(entry);
  }

  bool is_wanted(const Edge& edge) const {
    return edge.is_valid() &&
           (targets_of_.contains(entry_of(edge)) || to_play_.contains(entry_of(edge)));
  }

  // Nothing older than the oldest target can lead to one, so the search stops there.
  std::vector<const Entry*> reachable_oldest_first() const {
    int64_t oldest = INT64_MAX;
    for (const Edge& target : targets_) oldest = std::min(oldest, entry_of(target)->sequence);
    std::vector<const Entry*> entries;
    std::unordered_set<const Entry*> seen;
    const auto visit = [&](ArrayRef<Edge> edges) {
      for (const Edge& edge : edges) {
        const Entry* entry = entry_of(edge);
        if (entry && entry->sequence > oldest && seen.insert(entry).second)
          entries.push_back(entry);
      }
    };
    visit(roots_);
    for (size_t next = 0; next < entries.size();) visit(entries[next++]->inputs);  // it grows
    std::sort(entries.begin(), entries.end(),
              [](const Entry* a, const Entry* b) { return a->sequence < b->sequence; });
    return entries;
  }

  const char* operation_;
  bool retain_graph_;
  bool fills_retained_ = true;
  AutoGradMode recording_;
  AutocastScope autocast_off_;  // a derivative keeps to the dtypes that its operation had
  SmallVector<Edge, 1> roots_;  // these keep every entry of the pass alive
  WaitingEntries waiting_;
  std::vector<Edge> targets_;
  std::unordered_multimap<const Entry*, size_t> targets_of_;
  std::unordered_set<const Entry*> to_play_;
};

Tensor Step::sum_so_far(size_t input) const { return pass_.sum_at(entry_.inputs[input]); }
bool Step::is_rehearsal() const { return pass_.is_rehearsal; }
Deliveries& Step::deliveries() const { return pass_.deliveries; }

void rehearse_backward(const Edge& root) {
  BackwardPass pass("backward", /*retain_graph=*/true, /*create_graph=*/false);
  pass.is_rehearsal = true;
  pass.seed(root, entry_of(root)->outputs[root.input_nr].zeros().fill_(1));
  pass.run();
}

namespace {

void run_backward(TensorList outputs, TensorList gradients, std::optional<bool> retain_graph,
                  bool create_graph, TensorList inputs) {
  BackwardPass pass("backward", retain_graph, create_graph);
  pass.seed(outputs, gradients);
  if (!inputs.empty()) pass.aim_at(inputs, true);
  std::vector<Tensor> found = pass.run();
  std::unordered_set<const TensorImpl*> filled;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined() && !inputs[i].retains_grad() &&
        filled.insert(&inputs[i].impl()).second) {
      pass.deliveries.add(grad_slot(inputs[i]).grad, std::move(found[i]));
    }
  }
  pass.deliveries.deliver();
}

}  // namespace
}  // namespace detail

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph, bool create_graph,
                      std::optional<TensorList> inputs) const {
  SPOOLGRAD_REQUIRE(!inputs || !inputs->empty(), "backward", "the list of inputs is empty");
  detail::run_backward(*this, gradient, retain_graph, create_graph, inputs.value_or(TensorList()));
}

void autograd::backward(const variable_list& tensors, const variable_list& grad_tensors,
                        std::optional<bool> retain_graph, bool create_graph,
                        const variable_list& inputs) {
  detail::run_backward(tensors, grad_tensors, retain_graph, create_graph, inputs);
}

autograd::variable_list autograd::grad(const variable_list& outputs, const variable_list& inputs,
                                       const variable_list& grad_outputs,
                                       std::optional<bool> retain_graph, bool create_graph,
                                       bool allow_unused) {
  SPOOLGRAD_REQUIRE(!inputs.empty(), "grad", "the list of inputs is empty");
  detail::BackwardPass pass("grad", retain_graph, create_graph);
  pass.seed(outputs, grad_outputs);
  pass.aim_at(inputs, false);
  variable_list found = pass.run();
  for (size_t i = 0; i < found.size(); ++i) {
    SPOOLGRAD_REQUIRE(found[i].defined() || allow_unused, "grad",
                      "the outputs do not depend on input ", i,
                      "; pass allow_unused = true to get an undefined gradient for it");
    if (found[i].defined()) found[i] = detail::exclusive(std::move(found[i]));
  }
  return found;
}

}  // namespace spoolgrad
