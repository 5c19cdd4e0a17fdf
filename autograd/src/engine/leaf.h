#pragma once

#include <spoolgrad/core/tensor.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "autograd/src/engine/entry.h"

// Where gradients leave the tape: .grad(), and the user's hooks.

namespace spoolgrad::detail {

struct Name;

/// A tensor's .grad(). The tape points to it weakly, because a gradient made with create_graph
/// points back to the tape.
struct Grad : std::enable_shared_from_this<Grad> {
  /// Throws if `gradient` cannot be added. If it is to become the value, makes it exclusive.
  void prepare(Tensor& gradient);
  /// Adds a gradient. Threads whose graphs share a weight may do so at the same time.
  void accumulate(Tensor gradient);

  Tensor value;
  bool wanted = true;
  /// Whose gradient it is, while that tensor lives.
  const TensorImpl* tensor = nullptr;
  std::mutex mutex;
  /// For a 16-bit value that several passes have added to, their sum in float32.
  std::shared_ptr<Grad> unrounded;

  // For mistakes.h.
  void note_known() {
    if (!is_known.load(std::memory_order_relaxed)) is_known.store(true, std::memory_order_relaxed);
  }
  std::atomic<bool> is_known = false;
  uint32_t steps_at_first_gradient = 0;

 private:
  Tensor& unrounded_sum();
  void add_in_float32(const Tensor& gradient);
};

/// The gradients that a pass has found for .grad(). They wait until its end, so that a pass that
/// fails changes none.
class Deliveries {
 public:
  void add(std::shared_ptr<Grad> grad, Tensor gradient) {
    waiting_.emplace_back(std::move(grad), std::move(gradient));
  }
  void deliver();

 private:
  SmallVector<std::pair<std::shared_ptr<Grad>, Tensor>, 8> waiting_;
};

using Hook = std::function<Tensor(const Tensor&)>;

/// What a tensor keeps once it has, or may get, a gradient.
class GradSlot : public Counted {
 public:
  std::shared_ptr<Grad> grad = std::make_shared<Grad>();
  /// For a leaf, the entry that fills `grad`. It stays while requires_grad is off.
  Ref<autograd::Node> leaf_entry;
  bool retains = false;
  std::map<unsigned, std::weak_ptr<Hook>> hooks;
  unsigned hooks_made = 0;
  std::shared_ptr<const Name> name;
};

GradSlot& grad_slot(const Tensor& tensor);

/// The present elements of the leaf that an entry stands for; none if it has gone or changed.
Tensor value_of_leaf(const Entry& entry);

/// What watches the gradients of an entry's outputs.
struct Hooks {
  std::vector<std::pair<uint32_t, std::shared_ptr<Hook>>> functions;
  std::vector<std::pair<uint32_t, std::weak_ptr<Grad>>> retained;
};

/// A tensor that retains its gradient does so for its newest value.
void move_retained_grad(TensorImpl& tensor, const Edge& new_history);

/// Whether these elements are dense and nothing else can see them, so that they may be overwritten.
bool is_unshared(const Tensor& tensor);
/// The same, if they are also row-major.
bool is_exclusive(const Tensor& tensor);

/// `tensor` itself if it is exclusive, else a row-major copy.
Tensor exclusive(Tensor tensor);

/// Makes `tensor` show other elements without recording anything.
void replace_elements(const char* operation, const Tensor& tensor, const Tensor& source);

}  // namespace spoolgrad::detail
