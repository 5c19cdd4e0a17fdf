#include <spoolgrad/ops/indexing.h>

#include <ostream>
#include <string_view>
#include <utility>

#include "ops/src/autocast.h"
#include "ops/src/index/take_put.h"
#include "ops/src/operation.h"

// Python's x[...], in two stages. Integers, slices, None and Ellipsis give a view of x; then masks
// and index tensors, if there are any, select from that view.

namespace spoolgrad {

using indexing::TensorIndex;

namespace detail {
namespace {

bool is_mask(const Tensor& index) { return index.dtype() == kBool || index.dtype() == kUInt8; }

/// How many dimensions of the tensor an index stands for. The Ellipsis gets those left over.
int64_t dims_used(const char* operation, const TensorIndex& index) {
  if (!index.is_tensor()) return index.is_integer() || index.is_slice() ? 1 : 0;
  SPOOLGRAD_REQUIRE(index.tensor().defined(), operation,
                    "an index is an undefined tensor; to keep a whole dimension, write Slice()");
  return is_mask(index.tensor()) ? index.tensor().dim() : 1;
}

/// The first stage: a tensor with its basic indices applied, and the others noted.
class Subscript {
 public:
  Subscript(const char* operation, const Tensor& self, ArrayRef<TensorIndex> indices)
      : operation_(operation), view_(self) {
    auto left_over = static_cast<int64_t>(self.impl(operation).sizes.size());
    for (const TensorIndex& index : indices) left_over -= dims_used(operation, index);
    SPOOLGRAD_REQUIRE(left_over >= 0, operation, "too many indices ", indices,
                      " for a tensor of shape ", self.sizes());

    for (const TensorIndex& index : indices) {
      if (index.is_ellipsis()) {
        advance(std::exchange(left_over, 0));
      } else if (index.is_none()) {
        view_ = view_.unsqueeze(next_.dim++);
      } else if (index.is_integer()) {
        apply_integer(index.integer());
      } else if (index.is_slice()) {
        apply_slice(index.slice());
      } else if (index.is_boolean()) {
        note_mask(self.new_full({}, index.boolean(), kBool));
      } else if (is_mask(index.tensor())) {
        note_mask(on_same_device(index.tensor()).to(kBool));
      } else {
        note_integers(index.tensor());
      }
    }
  }

  const Tensor& view() const { return view_; }
  bool is_basic() const { return noted_.empty(); }

  /// If all that was noted is one mask, that mask, shaped to broadcast to the view.
  Tensor sole_mask() const {
    if (noted_.size() != 1 || !is_mask(noted_[0].index)) return {};
    Dims sizes = noted_[0].index.sizes();
    sizes.resize(view_.dim() - noted_[0].at.dim, 1);
    return noted_[0].index.view(sizes);
  }

  /// The second stage: the positions of the view that the noted indices name.
  Selection selection() const {
    Selection selection;
    selection.pattern.counts_from_end = true;
    for (const auto& [index, at] : noted_) {
      if (!is_mask(index)) {
        selection.add_index(index, at);
        continue;
      }
      // A mask stands for the coordinates of its true elements: an index tensor for each dimension.
      const Tensor coordinates = find_nonzero(operation_, {}, index);
      for (int64_t d = 0; d < index.dim(); ++d) {
        selection.add_index(coordinates.select(1, d), {at.dim + d, at.shown + d});
      }
    }

    Dims index_sizes;
    for (const Tensor& index : selection.indices) {
      index_sizes = broadcast_sizes(operation_, index_sizes, index.sizes());
    }
    arrange_dims(selection.pattern, index_sizes);
    return selection;
  }

 private:
  struct Noted {
    Tensor index;
    Pattern::IndexedDim at;
  };

  /// As in PyTorch, an index may be on the CPU wherever the tensor is.
  Tensor on_same_device(const Tensor& index) const {
    if (index.is_cuda()) common_device(operation_, {view_, index});
    return index.to(view_.device());
  }

  void advance(int64_t dims) {
    next_.dim += dims;
    next_.shown += dims;
  }

  void apply_integer(int64_t index) {
    const int64_t size = view_.size(next_.dim);
    SPOOLGRAD_REQUIRE(index >= -size && index < size, operation_, "index ", index,
                      " is out of range for dimension ", next_.shown, " of size ", size);
    view_ = view_.select(next_.dim, index);
    ++next_.shown;
  }

  void apply_slice(const indexing::Slice& slice) {
    SPOOLGRAD_REQUIRE(slice.step() > 0, operation_, "the step of a slice must be positive, not ",
                      slice.step(), "; to reverse a dimension, use flip");
    if (slice.start() != 0 || slice.stop() != indexing::Slice::kEnd || slice.step() != 1) {
      view_ = view_.slice(next_.dim, slice.start(), slice.stop(), slice.step());
    }
    advance(1);
  }

  void note_mask(const Tensor& mask) {
    if (mask.dim() == 0) {
      // A lone true or false masks a new dimension of size 1.
      view_ = view_.unsqueeze(next_.dim);
      noted_.push_back({mask.unsqueeze(0), next_});
      ++next_.dim;
      return;
    }
    const IntArrayRef masked = view_.sizes().slice(next_.dim, mask.dim());
    SPOOLGRAD_REQUIRE(mask.sizes() == masked, operation_, "the mask ", mask.sizes(),
                      " does not match the sizes ", masked, " from dimension ", next_.shown, " on");
    noted_.push_back({mask, next_});
    advance(mask.dim());
  }

  void note_integers(const Tensor& index) {
    if (index.dim() == 0 && isIntegralType(index.dtype(), false)) {
      apply_integer(read_count(operation_, index.to(kInt64)));
      return;
    }
    noted_.push_back({as_indices(operation_, on_same_device(index)), next_});
    advance(1);
  }

  /// NumPy's rule: the dimensions of the index tensors take the place of those that they index if
  /// these are neighbours, and come first if not.
  void arrange_dims(Pattern& pattern, IntArrayRef index_sizes) const {
    const auto& indexed = pattern.indexed;
    const bool neighbours =
        indexed.back().dim - indexed[0].dim + 1 == static_cast<int64_t>(indexed.size());
    const int64_t place = neighbours ? indexed[0].dim : 0;

    const Pattern::IndexedDim* next_indexed = indexed.begin();
    for (int64_t dim = 0; dim < view_.dim(); ++dim) {
      if (dim == place) {
        for (const int64_t size : index_sizes) pattern.add_dim(size, Pattern::kIndexed);
        pattern.index_end = static_cast<int64_t>(pattern.sizes.size());
      }
      if (next_indexed != indexed.end() && next_indexed->dim == dim) {
        ++next_indexed;
      } else {
        pattern.add_dim(view_.size(dim), dim);
      }
    }
  }

  const char* operation_;
  Tensor view_;
  /// The dimension that the next index applies to.
  Pattern::IndexedDim next_{0, 0};
  SmallVector<Noted, 2> noted_;
};

/// `values` without any extra leading dimensions of size 1. Throws unless they then fit `sizes`.
Tensor fit_values(const char* operation, const Tensor& values, IntArrayRef sizes) {
  Tensor fitted = values;
  while (fitted.sizes().size() > sizes.size() && fitted.size(0) == 1) fitted = fitted.squeeze(0);
  SPOOLGRAD_REQUIRE(broadcasts_to(fitted.sizes(), sizes), operation, "values of shape ",
                    values.sizes(), " do not broadcast to the ", sizes, " that the indices select");
  return fitted;
}

void assign(const char* operation, const Tensor& self, ArrayRef<TensorIndex> indices,
            const Tensor& values, bool accumulate) {
  const Subscript subscript(operation, self, indices);
  const Tensor& view = subscript.view();
  const Destination destination = Destination::in_place(view);
  const bool single_value = values.impl(operation).numel == 1;
  check_writable(operation, destination, {view, values});

  if (subscript.is_basic()) {
    const Tensor fitted = fit_values(operation, values, view.sizes());
    if (accumulate) {
      check_values_dtype(operation, fitted, view);
      view.add_(fitted);
    } else {
      view.copy_(fitted);
    }
    return;
  }

  if (single_value && !accumulate) {
    // This needs no count of the true elements, so the host never waits for one.
    if (const Tensor mask = subscript.sole_mask(); mask.defined()) {
      view.masked_fill_(mask, fit_values(operation, values, {}).to(view.options()));
      return;
    }
  }

  const Selection selection = subscript.selection();
  const bool is_number = values.dim() == 0 && values.is_cpu();
  put(operation, destination, view, selection,
      fit_values(operation, is_number ? values.to(view.device()) : values, selection.pattern.sizes),
      accumulate ? PutMode::kAdd : PutMode::kReplace);
}

}  // namespace
}  // namespace detail

Tensor index(const Tensor& self, ArrayRef<TensorIndex> indices) {
  const detail::Subscript subscript("index", self, indices);
  const Tensor& view = subscript.view();
  if (!subscript.is_basic()) return detail::take("index", {}, view, subscript.selection());
  // Never `self` itself, which a later squeeze_ or requires_grad_ of the result would change.
  return view.is_same(self) ? self.view(self.sizes()) : view;
}
SPOOLGRAD_METHOD_AND_OUT(index, (ArrayRef<TensorIndex> indices), (indices))

Tensor Tensor::operator[](const Tensor& index) const {
  SPOOLGRAD_CHECK(index.impl("operator[]").sizes.empty() && isIntegralType(index.dtype(), false),
                  "operator[]: the index must be a 0-dim integer tensor, not ", index.dtype(), " ",
                  index.sizes(), "; write x.index({i}) or x.index_put_({i}, value)");
  return select(0, detail::read_count("operator[]", index.to(kInt64)));
}

Tensor& index_put_(Tensor& self, ArrayRef<TensorIndex> indices, const Tensor& values,
                   bool accumulate) {
  return self.index_put_(indices, values, accumulate);
}
Tensor index_put(const Tensor& self, ArrayRef<TensorIndex> indices, const Tensor& values,
                 bool accumulate) {
  if (const Autocast cast{if_mixed(kWidenOnGpu, self, values)}) {
    return index_put(cast(self), indices, cast(values), accumulate);
  }
  detail::common_device("index_put", {self});
  Tensor result = self.clone();
  detail::assign("index_put", result, indices, values, accumulate);
  return result;
}
SPOOLGRAD_METHOD_AND_UNCAST_OUT(index_put,
                                (ArrayRef<TensorIndex> indices, const Tensor& values,
                                 bool accumulate),
                                (indices, values, accumulate))
Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Tensor& value,
                           bool accumulate) const {
  detail::assign("index_put_", *this, indices, value, accumulate);
  return self();
}
Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Tensor& value) const {
  return index_put_(indices, value, false);
}
Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Scalar& value) const {
  return index_put_(indices, detail::as_values("index_put_", value, *this));
}

namespace indexing {

TensorIndex::TensorIndex(const char* ellipsis) : kind_(kEllipsis) {
  const std::string_view text = ellipsis == nullptr ? "" : ellipsis;
  SPOOLGRAD_REQUIRE(text == "...", "index", "the only string that is an index is \"...\", not \"",
                    text, "\"; for Python's a:b, write Slice(a, b)");
}

std::ostream& operator<<(std::ostream& out, const Slice& slice) {
  if (slice.start() != 0) out << slice.start();
  out << ':';
  if (slice.stop() != Slice::kEnd) out << slice.stop();
  if (slice.step() != 1) out << ':' << slice.step();
  return out;
}

std::ostream& operator<<(std::ostream& out, const TensorIndex& index) {
  if (index.is_none()) return out << "None";
  if (index.is_ellipsis()) return out << "...";
  if (index.is_integer()) return out << index.integer();
  if (index.is_boolean()) return out << (index.boolean() ? "True" : "False");
  if (index.is_slice()) return out << index.slice();
  if (!index.tensor().defined()) return out << "undefined";
  return out << index.tensor().dtype() << index.tensor().sizes();
}

}  // namespace indexing
}  // namespace spoolgrad
