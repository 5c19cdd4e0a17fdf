#include "autograd/src/engine/view_history.h"

#include <algorithm>
#include <optional>

#include "autograd/src/engine/borrowed.h"
#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/recording.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

// Where a tensor lies in its storage, were that of its compute dtype, in which gradients add up.
struct Window {
  explicit Window(const TensorImpl& tensor)
      : sizes(tensor.sizes), strides(tensor.strides), dtype(compute_dtype(tensor.dtype)) {
    const auto bytes = static_cast<int64_t>(elementSize(dtype));
    begin = tensor.offset * bytes;
    end = begin + (tensor.contiguous ? tensor.numel : span_of("view", sizes, strides)) * bytes;
  }

  // Whether a gradient of this tensor lies as the tensor does: densely, and with any complex
  // numbers on the same boundaries.
  bool is_layout_of(const Tensor& gradient) const {
    const auto pair = static_cast<int64_t>(2 * elementSize(toRealValueType(dtype)));
    return gradient.dtype() == dtype && gradient.strides() == strides && is_dense(gradient) &&
           (begin - gradient.storage_offset() * gradient.element_size()) % pair == 0;
  }

  Dims sizes;
  Dims strides;
  ScalarType dtype;
  int64_t begin, end;  // in bytes
};

// Zeroed memory that stands in for a part of a storage. Writing a gradient through one window and
// reading it through another carries it from a view to its base, whatever views lie between. All
// this is made of recorded operations, so it can be differentiated in turn.
class Mirror {
 public:
  Mirror(const Window& a, const Window& b, Device device) {
    const ScalarType part = toRealValueType(a.dtype);
    const auto bytes = static_cast<int64_t>(elementSize(part));
    origin_ = std::min(a.begin, b.begin) / (2 * bytes) * (2 * bytes);
    const int64_t count = (std::max(a.end, b.end) - origin_) / bytes;
    memory = make_tensor("backward", count, part, device).zero_();
  }
  // Over a gradient that already lies as its tensor does.
  Mirror(const Tensor& gradient, const Window& window)
      : memory(gradient),
        origin_(window.begin - gradient.storage_offset() * gradient.element_size()) {}

  Tensor through(const Window& window) const {
    const int64_t offset = (window.begin - origin_) / int64_t(elementSize(window.dtype));
    Tensor view = make_alias(memory.impl().storage, window.dtype, memory.device(), window.sizes,
                             window.strides, offset);
    record_strided_view(view, memory);
    return view;
  }

  // For each element, how many positions of `window` lie on it.
  Tensor coverage(const Window& window) const {
    Mirror counts = *this;
    counts.memory =
        make_tensor("backward", memory.sizes(), memory.dtype(), memory.device()).zero_();
    const Scalar one = isComplexType(window.dtype) ? Scalar(std::complex(1.0, 1.0)) : Scalar(1);
    const Tensor ones = make_tensor("backward", {}, window.dtype, memory.device()).fill_(one);
    add_through_view(counts.through(window), ones.expand(window.sizes));
    return counts.memory;
  }

  // The gradient of a tensor that lies at `window`. Positions that coincide get equal shares.
  Tensor gradient_of(const Window& window) const {
    if (!overlaps_itself(window.sizes, window.strides)) return through(window);
    Mirror shares = *this;
    shares.memory = memory.div(coverage(window).clamp_min(1));
    return shares.through(window);
  }

  Tensor memory;

 private:
  int64_t origin_;
};

// A view that reads the elements of its first input. If that is a view too, its base is the second
// input: the new one may reach elements that only the base has.
struct StridedViewEntry final : Entry {
  StridedViewEntry(const Tensor& view, const Tensor& source)
      : Entry(kAsStrided, kAsStrided.name), to(view.impl()), from(source.impl()) {
    add_input(source);
    if (const Tensor base(source.impl().base); base.defined()) {
      whole.emplace(base.impl());
      add_input(base);
    }
    outputs.emplace_back(view.impl());
    notify(&Observer::on_output, *this, view);
  }

  Tensor same_view_of(const Tensor& gradient) const override {
    const bool is_part = !whole && to.begin >= from.begin && to.end <= from.end &&
                         !overlaps_itself(to.sizes, to.strides);
    return is_part && from.is_layout_of(gradient) ? Mirror(gradient, from).through(to) : Tensor();
  }

  void backward(Step& step) override {
    if (const Tensor sum = whole ? Tensor() : step.sum_so_far(); sum.defined()) {
      const Tensor part = same_view_of(sum);
      if (part.defined()) return add_through_view(part, step.grad());
    }
    Window reach = to;
    if (whole) {
      reach.begin = std::min(reach.begin, whole->begin);
      reach.end = std::max(reach.end, whole->end);
    }
    Mirror mirror(reach, from, step.grad().device());
    add_through_view(mirror.through(to), step.grad().to(to.dtype));
    step.give(0, mirror.gradient_of(from));
    if (!whole) return;
    mirror.memory = mirror.memory.masked_fill(mirror.coverage(from).gt(0), 0);
    step.give(1, mirror.gradient_of(*whole));
  }

  Window to, from;
  std::optional<Window> whole;
};

Edge view_entry(const Tensor& view, const Tensor& source) {
  return {Ref<autograd::Node>::adopt(new StridedViewEntry(view, source))};
}

struct WriteThroughViewEntry final : Entry {
  static constexpr Op kOp{"write_through_view", "x v", "y = x, then y[part] = v",
                          "∇x = ∇y, then ∇x[part] = 0\n∇v = ∇y[part]",
                          "A view of x was changed in place, so x has a new history."};

  WriteThroughViewEntry(const Tensor& view, const Tensor& base)
      : Entry(kOp, kOp.name), part(view.impl()), whole(base.impl()) {
    edits_gradient = true;
  }

  void backward(Step& step) override {
    // In a loop of writes only the last one copies the gradient; the others edit that copy.
    Tensor grad = step.take_grad();
    if (!is_unshared(grad) || !whole.is_layout_of(grad)) {
      grad = Mirror(part, whole, grad.device()).through(whole).detach().copy_(grad);
    }
    const Tensor written = Mirror(grad, whole).through(part);
    if (step.needs(1)) step.give(1, written.clone());
    if (!step.needs(0)) return;
    if (is_recording) {
      written.zero_();
    } else {
      fill_elements("backward", written, 0);
    }
    step.give(0, std::move(grad));
  }

  Window part, whole;
};

}  // namespace

void mark_as_view(const Tensor& view, const Tensor& source) {
  TensorImpl& impl = view.impl();
  TensorImpl& parent = source.impl();
  const bool has_base = parent.base && parent.base->storage == parent.storage;
  impl.base = has_base ? parent.base : Ref<TensorImpl>::share(&parent);
  impl.rewrites = impl.base->rewrites;
  impl.cut_off = parent.cut_off || (source.requires_grad() && !impl.entry);
}

void record_strided_view(const Tensor& view, const Tensor& source) {
  if (is_recorded({source})) {
    relink_if_stale(source);
    set_history(view, view_entry(view, source));
  }
  mark_as_view(view, source);
}

void add_through_view(const Tensor& view, const Tensor& values) {
  if (!overlaps_itself(view)) {
    if (!is_recording) return add_elements(view, values);
    view.add_(values);
    return;
  }
  // Take the view apart along one dimension, until the pieces no longer overlap.
  int64_t shortest = -1;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.size(dim) == 1) continue;
    if (view.stride(dim) == 0) return add_through_view(view.select(dim, 0), values.sum(dim));
    if (shortest < 0 || view.size(dim) < view.size(shortest)) shortest = dim;
  }
  for (int64_t i = 0; i < view.size(shortest); ++i) {
    add_through_view(view.select(shortest, i), values.select(shortest, i));
  }
}

void relink_if_stale(const Tensor& tensor) {
  TensorImpl& view = tensor.impl();
  // A base that was given other storage has nothing more to do with its old views.
  if (view.base && view.base->storage != view.storage) view.base = nullptr;
  if (!view.is_stale_view()) return;
  const Tensor base(view.base);
  SPOOLGRAD_REQUIRE(!base.requires_grad() || lies_within(tensor, base), "as_strided", "a view ",
                    tensor.sizes(), " reaches outside its base ", base.sizes(),
                    ", whose history has changed; make the view again");
  set_history(tensor, base.requires_grad() ? view_entry(tensor, base) : Edge());
  view.rewrites = view.base->rewrites;
}

void record_write_through_view(const Tensor& view, Edge written) {
  const Tensor base(view.impl().base);
  Tensor value = make_alias(view);
  set_history(value, written);
  set_history(view, std::move(written));
  const Edge edge{Ref<autograd::Node>::adopt(new WriteThroughViewEntry(view, base))};
  entry_of(edge)->connect({base, value}, base);
}

}  // namespace spoolgrad::detail
