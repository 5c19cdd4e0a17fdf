#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "autograd/src/capture/held/holder.h"
#include "autograd/src/engine/leaf.h"
#include "core/src/autocast_state.h"
#include "core/src/dtypes.h"
#include "core/src/fields.h"
#include "core/src/launch.h"

// The trace of one call of a step: its kernels, what they depend on, and what else it changed.
// Tracer writes a Trace, and Plan replays it.

namespace spoolgrad::detail {

/// A tensor's layout in its storage: sizes, strides and offset.
struct Window {
  explicit Window(const TensorImpl& tensor);

  /// Whether `tensor` has this layout, wherever in its storage it starts.
  bool has_layout_of(const TensorImpl& tensor) const {
    return dtype == tensor.dtype && device == tensor.device && IntArrayRef(sizes) == tensor.sizes &&
           IntArrayRef(strides) == tensor.strides;
  }
  bool is_that_of(const TensorImpl& tensor) const {
    return offset == tensor.offset && has_layout_of(tensor);
  }
  bool operator==(const Window& other) const;
  Tensor over(Ref<Storage> storage) const;

  ScalarType dtype;
  Device device;
  int64_t offset;
  Dims sizes;
  Dims strides;
};

/// A storage that the step used.
struct Buffer {
  enum Role : uint8_t {
    kOutside,       // it was there before the step, and stays
    kIncomingGrad,  // a .grad() from before the step; each call may bring another
    kTemporary,     // made and dropped in the step
    kOutput,        // made in the step, and left as a result or a .grad()
  };

  Role role;
  size_t bytes;
  /// Null for a temporary. For an incoming gradient, too, once the tracing is over.
  Ref<Storage> storage;
  /// Whether a kernel or a .grad() refers to it, and whether a kernel writes it.
  bool used = false;
  bool written = false;
  /// How far its version rose, and the operation that last raised it.
  uint64_t writes = 0;
  const char* writer = nullptr;
  /// Its address during tracing.
  const std::byte* address = nullptr;
  /// For an incoming gradient of a graph, the memory at that address, if nobody else has it.
  Ref<Storage> grad_buffer = nullptr;
  /// The generator whose stream this is, if any.
  std::shared_ptr<const Generator> generator = {};
  /// If it is the plan's copy of what the host wrote, as for tensor({1, 2}), the dtype of that.
  std::optional<ScalarType> constant_dtype = {};
};

/// A kernel's operand, with the number of a buffer in place of a storage.
struct TracedOperand {
  static constexpr size_t kAbsent = ~size_t{0};

  size_t buffer = kAbsent;
  size_t byte_offset = 0;
  Access access = Access::kRead;
  Dims sizes = {};
};

/// A copy of a kernel's arguments. Calls whose fields are equal share one, as those of a loop do.
struct TracedArguments {
  std::vector<std::byte> bytes;
  Fields fields;
};

struct TracedCall {
  /// Its `arguments` and `operands` are dangling pointers; use the copies below.
  KernelCall call;
  std::shared_ptr<const TracedArguments> arguments;
  std::vector<TracedOperand> operands;
};

/// A tensor as a window on a buffer.
struct Place {
  size_t buffer;
  Window window;
};

/// A tensor from before the step, and the properties that a replay assumes it still has.
struct OutsideTensor {
  OutsideTensor(TensorImpl& tensor, size_t buffer_number);

  /// Whether the program has dropped its last handle, so the step now uses some other tensor.
  bool is_gone() const { return handle->use_count() == 1; }
  bool has_same_elements() const;
  bool is_unchanged() const;

  /// All plans share one handle, so that they can tell when nobody else has one.
  std::shared_ptr<const Tensor> handle;
  Ref<Storage> storage;
  size_t buffer;
  Window window;
  bool requires_grad;
  bool has_grad;
  bool is_exposed;
  /// Where its gradient goes: its entry's sequence number, and its hooks' count and latest id.
  std::optional<int64_t> history;
  std::pair<size_t, unsigned> hooks;
};

/// The one handle that all plans have to a generator.
std::shared_ptr<const Generator> shared_handle(GeneratorImpl& generator);

/// A .grad() that the step looked at or set.
struct GradChange {
  std::shared_ptr<Grad> grad;
  std::optional<Place> before;
  /// Whether the step assigned another tensor to it, or reset it.
  bool rebound = false;
  std::optional<Place> after = {};

  /// What it was from some kernel on, for a replay that fails there.
  struct Moment {
    size_t first_call;
    std::optional<Place> value;
  };
  std::vector<Moment> moments = {};
};

/// The training flag of a module.
struct FlagChange {
  std::shared_ptr<bool> flag;
  bool before;
  bool after;
};

struct Trace {
  bool grad_mode = true;
  bool inference_mode = false;
  AutocastState autocast;
  int threads = 1;
  /// The copies of the arguments that the kernels read. They are outside buffers.
  std::vector<Tensor> arguments;
  /// first_position() of each. Self-attention, for one, takes another path if two are one tensor.
  std::vector<size_t> first_positions;
  std::vector<Buffer> buffers;
  std::deque<TracedCall> calls;
  std::vector<std::optional<Place>> results;
  /// On a GPU, how the calls were fused on their way into the graph.
  Flushes flushes;

  std::vector<OutsideTensor> tensors;
  std::vector<GradChange> grads;
  std::vector<FlagChange> flags;
  std::vector<std::function<bool()>> preparations;
  std::vector<std::function<bool()>> doubts;
};

/// The calls [begin, end) of a trace.
struct CallRange {
  size_t begin;
  size_t end;
};

/// For each buffer, the calls from the first that touches it to the last.
std::vector<CallRange> uses_of_buffers(const Trace& trace);

/// The first position at which `arguments` holds the same tensor as at `position`.
size_t first_position(TensorList arguments, size_t position);

/// New memory with the layout of `argument`, so that kernels take the same paths as they would.
Tensor buffer_like(const Tensor& argument);
void copy_argument(const Tensor& copy, const Tensor& argument);

/// What a call writes and what it reads, as in " [3] <- [3] [3]".
std::string shapes_of(const TracedCall& call);

}  // namespace spoolgrad::detail
