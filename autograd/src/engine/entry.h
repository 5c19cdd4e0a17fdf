#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/autograd/node.h>
#include <spoolgrad/core/module_path.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "autograd/src/engine/recording.h"
#include "core/src/allocator.h"
#include "core/src/layout.h"
#include "core/src/observed_operation.h"

// The tape. Each recorded operation is an Entry that points to the entries of its inputs, and a
// tensor owns the entry that made it; so there is no list to clear, and a forward pass that is
// dropped frees itself. run() in run.h makes the entries, and backward.cpp plays them.

namespace spoolgrad::detail {

using autograd::Edge;
class BackwardPass;
class Deliveries;
class Step;
struct EntryNames;
struct Hooks;

/// Whatever a tool keeps on an entry. The engine only frees it.
struct Annotation {
  virtual ~Annotation() = default;
};

/// What a gradient must look like to be the gradient of some tensor.
struct Signature {
  explicit Signature(const TensorImpl& tensor)
      : sizes(tensor.sizes), dtype(tensor.dtype), device(tensor.device) {}

  Tensor zeros() const;
  /// A gradient summed over the dimensions that were broadcast, and converted.
  Tensor fitted(const Tensor& gradient) const {
    return gradient.sum_to_size(sizes).to(device, dtype);
  }
  bool fits(const Tensor& tensor) const {
    return tensor.dtype() == dtype && tensor.device() == device && tensor.sizes() == sizes;
  }

  Dims sizes;
  ScalarType dtype;
  Device device;
};

/// A tensor that a derivative will read. It holds the elements apart from their history, and no
/// edge to the entry that owns it, so entries never form a cycle.
struct SavedTensor {
  /// The version of one whose elements checkpoint() has dropped.
  static constexpr uint64_t kDropped = ~uint64_t{0};

  /// Takes the elements and the version of a defined tensor. A write through a pointer raises no
  /// version, so if the program may make one, the elements are copied.
  void take(const Tensor& tensor);
  /// Throws if they have been overwritten since.
  void check_version(const char* operation) const;

  Tensor elements;
  uint64_t version = 0;
  Edge history;
  int32_t own_output = -1;  // if the tensor is a result of the entry itself, which one
  int32_t input = -1;       // if it is known to be one of the inputs, which one
};

/// One recorded operation.
class Entry : public autograd::Node, public Pooled {
 public:
  /// `name` is what the user called. It must outlive the entry, as a string literal does.
  Entry(const Op& identity, const char* name);
  virtual ~Entry();

  /// The derivative: from the gradients of the outputs to those of the inputs.
  virtual void backward(Step& step) = 0;
  /// For a view: the same view of a gradient of its input, if it can be had and written to.
  virtual Tensor same_view_of(const Tensor& /*gradient*/) const { return {}; }

  /// Adds an edge to the input's present history. Anything that needs no gradient gets a blank one.
  void add_input(const Tensor& input);
  void add_input(const Scalar& number) {
    inputs.emplace_back();
    notify(&Observer::on_constant, *this, Input(number));
  }
  /// Makes this entry the history of `output`, or of its base if that is a view that was written.
  void add_output(const Tensor& output);

  /// Both of those, for all inputs and outputs.
  void connect(Inputs from, TensorList to) {
    for (const Input& input : from)
      input.tensor ? add_input(*input.tensor) : add_input(*input.scalar);
    for (const Tensor& output : to) add_output(output);
  }

  /// Leaves count down from -1, so that backward plays them last.
  bool is_leaf() const { return sequence < 0; }
  /// Whether an input requires grad.
  bool tracks(size_t input) const { return inputs[input].is_valid(); }

  /// Keeps an input or a result for the derivative, under the next number. If it is not `needed`
  /// the number is still used up. Call this after any write that the operation makes.
  void save(const Tensor& tensor, bool needed = true);
  /// The same for an input that the operation overwrote: `copy` has its elements from before.
  void save_overwritten(size_t input, const Tensor& copy);
  /// The same for an output.
  void save_result(const Tensor& result, bool needed = true, int32_t output = 0);
  /// A saved tensor, with no history. Throws if it was overwritten or freed.
  const Tensor& checked_elements(size_t index) const;
  /// The same, with its history if that is wanted.
  Tensor load(size_t index, bool with_history);
  /// Frees what was saved, once backward has passed.
  virtual void release();

  // For those who read the tape.
  /// Tensors that it keeps besides `saved`, with their names.
  virtual std::vector<std::pair<std::string, Tensor>> other_saved() const { return {}; }
  /// Adds the operation's attributes.
  virtual void list(Attributes& /*listed*/) const {}
  /// An input that is a number, if the operation has kept it.
  virtual const Scalar* saved_number(size_t /*input*/) const { return nullptr; }

  const Op* op;
  const char* operation;
  int64_t sequence;
  bool released = false;
  /// Whether it wrote a part of its first input, so its derivative edits a gradient and passes it
  /// on.
  bool edits_gradient = false;
  bool has_small_result = false;
  uint32_t absent_inputs = 0;  // a bit for each optional argument that was not given
  SmallVector<Edge, 2> inputs;
  SmallVector<Signature, 1> outputs;
  SmallVector<SavedTensor, 2> saved;
  std::unique_ptr<Hooks> hooks;
  Entry* next_to_destroy = nullptr;
  Ref<Scope> scope;  // the call of a module in which it was recorded
  std::unique_ptr<EntryNames> names;
  std::unique_ptr<Annotation> annotation;
  /// A copy of a first result of a few numbers, for those who read the tape.
  std::byte small_result[32];

 private:
  void keep_if_small(const Tensor& result);
  SavedTensor& keep(const Tensor& tensor);
};

inline Entry* entry_of(const Edge& edge) { return static_cast<Entry*>(edge.function.get()); }

/// What a derivative sees while backward plays its entry.
class Step {
 public:
  using Grads = SmallVector<Tensor, 1>;

  Step(Entry& entry, Grads& output_grads, BackwardPass& pass)
      : entry_(entry),
        output_grads_(output_grads),
        input_grads_(entry.inputs.size()),
        pass_(pass) {}

  const Entry& entry() const { return entry_; }

  /// The gradient of an output. Of several outputs, one that was not used has an undefined one.
  const Tensor& grad(size_t output = 0) const { return output_grads_[output]; }
  /// The same, moved out: for a rule that can use the memory if nothing else shares it.
  Tensor take_grad(size_t output = 0) { return std::move(output_grads_[output]); }
  Tensor saved(size_t index = 0) const { return entry_.load(index, is_recording); }

  /// Whether this pass wants the gradient of an input.
  bool needs(size_t input) const { return entry_.tracks(input) && !input_grads_[input].unwanted; }
  /// The shape and dtype that a needed input had.
  const Signature& input(size_t index = 0) const {
    const Edge& edge = entry_.inputs[index];
    return entry_of(edge)->outputs[edge.input_nr];
  }
  const Signature& output(size_t index = 0) const { return entry_.outputs[index]; }

  /// Hands over the gradient of an input. Backward sums it over the dimensions that were broadcast
  /// and converts it to the input's dtype. To give none is to cut the graph there.
  void give(size_t input, Tensor gradient) { input_grads_[input].value = std::move(gradient); }
  const Tensor& given(size_t input) const { return input_grads_[input].value; }
  /// The sum of the gradients that a needed input has had so far, in float32 at least. A derivative
  /// that reaches a few elements adds to this and gives nothing, so a loop of them takes linear
  /// time. If it is undefined, give() a whole gradient.
  Tensor sum_so_far(size_t input = 0) const;
  /// Whether the pass is run to show each input's own gradient, so none may be merged.
  bool is_rehearsal() const;
  /// For a leaf: what the pass will add to each .grad(), once nothing has failed.
  Deliveries& deliveries() const;

 private:
  friend class BackwardPass;
  struct InputGrad {
    Tensor value;
    bool unwanted = false;
  };

  Entry& entry_;
  Grads& output_grads_;
  SmallVector<InputGrad, 4> input_grads_;
  BackwardPass& pass_;
};

/// Whether recording is on and any of `inputs` requires grad.
bool is_recorded(TensorRefs inputs);
/// The same, unless no result can have a gradient.
inline bool is_recorded(Inputs inputs, TensorList results) {
  if (!is_recording) return false;
  for (const Input& input : inputs) {
    if (input.tensor == nullptr || !input.tensor->requires_grad()) continue;
    return !results.empty() && !isIntegralType(results.data()->dtype(), true);
  }
  return false;
}

/// Where the gradient of `tensor` goes at present; not valid if it needs none.
Edge history_of(const Tensor& tensor);

/// Makes `edge` the history of `tensor` itself, even if it is a view.
void set_history(const Tensor& tensor, Edge edge);

/// A copy that has no history, and the very strides of `tensor`.
Tensor copy_with_strides(const Tensor& tensor);

}  // namespace spoolgrad::detail
