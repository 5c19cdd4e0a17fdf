#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/entry.h"

// The history of views. A view shares its base's elements, so a write through either changes
// both. The base holds the truth: a write through a view gives the base a new entry, and a view
// whose base has a new entry links to that when it is next used.

namespace spoolgrad::detail {

inline constexpr Op kAsStrided{
    "as_strided",
    "x base",
    "y = the memory of x, at other strides",
    "∇x = Σ ∇y, over the elements of y that lie on each\n∇base = the same, outside x",
    "A view shares its input's memory: nothing is copied.",
    Op::kView};

/// Marks `view`, a new alias of `source`, as a view of it. Record the view's own entry first.
void mark_as_view(const Tensor& view, const Tensor& source);

/// Records `view`, a new alias of `source` with any strides, and marks it. The derivative works
/// from the two layouts alone, so it serves every view, at more cost than a rule of the view's own.
void record_strided_view(const Tensor& view, const Tensor& source);

/// Adds `values` to a view, also where several of its positions are one element.
void add_through_view(const Tensor& view, const Tensor& values);

/// Brings the history of a view up to date with that of its base.
void relink_if_stale(const Tensor& tensor);

/// Records that the elements of `view` now have the history `written`, and the rest of its base
/// the history that it had.
void record_write_through_view(const Tensor& view, Edge written);

}  // namespace spoolgrad::detail
