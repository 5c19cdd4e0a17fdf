#include <spoolgrad/ops/join.h>

#include <limits>
#include <utility>
#include <vector>

#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"

// Several tensors as one. Each input is copied into a window on the result, and the derivative
// hands back those windows of the gradient.

namespace spoolgrad {
namespace detail {
namespace {

/// The tensors to be joined, and what they have in common.
struct Pieces {
  Pieces(const char* operation, TensorList list) : tensors(list) {
    SPOOLGRAD_REQUIRE(!list.empty(), operation, "the list of tensors is empty");
    device = common_device(operation, tensors);
    dtype = list[0].dtype();
    for (const Tensor& tensor : list) dtype = promoteTypes(dtype, tensor.dtype());
  }

  /// The tensors, with a copy in place of any that `write` would overwrite.
  SmallVector<Tensor, 8> unaliased(const Write& write) const {
    SmallVector<Tensor, 8> sources;
    for (const Tensor& tensor : tensors) sources.push_back(write.unaliased(tensor));
    return sources;
  }

  SmallVector<TensorRef, 8> tensors;
  Device device = kCPU;
  ScalarType dtype;
};

/// A tensor of shape [0] may be joined to any, so that a loop can start from an empty one.
bool is_skipped(IntArrayRef sizes) { return sizes.size() == 1 && sizes[0] == 0; }

bool equal_but_for(int64_t dim, IntArrayRef a, IntArrayRef b) {
  return a.size() == b.size() && a.slice(0, dim) == b.slice(0, dim) &&
         a.slice(dim + 1) == b.slice(dim + 1);
}

Tensor concatenate(Destination destination, TensorList tensors, int64_t dim) {
  const char* operation = "cat";
  const Pieces pieces(operation, tensors);
  size_t model = 0;
  while (model + 1 < tensors.size() && is_skipped(tensors[model].sizes())) ++model;
  Dims sizes = tensors[model].sizes();
  SPOOLGRAD_REQUIRE(!sizes.empty(), "cat", "tensor ", model, " has no dimensions; use stack");
  dim = is_skipped(sizes) ? 0 : wrap_dim(operation, dim, tensors[model].dim());

  Dims lengths;
  sizes[dim] = 0;
  for (const Tensor& tensor : tensors) {
    const bool skipped = is_skipped(tensor.sizes());
    SPOOLGRAD_REQUIRE(skipped || equal_but_for(dim, tensor.sizes(), sizes), "cat", "tensor ",
                      lengths.size(), " is ", tensor.sizes(), " but tensor ", model, " is ",
                      tensors[model].sizes(), "; they may differ only in dimension ", dim);
    lengths.push_back(skipped ? 0 : tensor.size(dim));
    SPOOLGRAD_REQUIRE(lengths.back() <= std::numeric_limits<int64_t>::max() - sizes[dim], "cat",
                      "the sizes of dimension ", dim, " add up to more than int64 holds");
    sizes[dim] += lengths.back();
  }

  Write write(operation, destination, pieces.tensors, sizes, pieces.dtype, pieces.device,
              Write::kAnyStridesAndDtype);
  const Tensor& target = write.target();
  int64_t offset = target.storage_offset();
  for (const Tensor& source : pieces.unaliased(write)) {
    if (source.numel() == 0) continue;
    copy_elements(make_alias(target, source.sizes(), target.strides(), offset), source);
    offset += source.size(dim) * target.stride(dim);
  }
  Tensor result = write.finish();

  record(operation, pieces.tensors, result, [dim, lengths = std::move(lengths)](Step& step) {
    const std::vector<Tensor> grads = step.grad().split_with_sizes(lengths, dim);
    for (size_t i = 0; i < grads.size(); ++i) {
      if (step.needs(i)) step.give(i, lengths[i] == 0 ? step.input(i).zeros() : grads[i]);
    }
  });
  return result;
}

Tensor stack_up(Destination destination, TensorList tensors, int64_t dim) {
  const char* operation = "stack";
  const Pieces pieces(operation, tensors);
  for (size_t i = 1; i < tensors.size(); ++i) {
    SPOOLGRAD_REQUIRE(tensors[i].is_same_size(tensors[0]), "stack", "tensor ", i, " is ",
                      tensors[i].sizes(), " but tensor 0 is ", tensors[0].sizes(),
                      "; all must have one shape");
  }
  dim = wrap_dim(operation, dim, tensors[0].dim() + 1);
  Dims sizes = tensors[0].sizes();
  sizes.insert_at(dim, static_cast<int64_t>(tensors.size()));

  Write write(operation, destination, pieces.tensors, sizes, pieces.dtype, pieces.device,
              Write::kAnyStridesAndDtype);
  const Tensor& target = write.target();
  Dims strides = target.strides();
  strides.erase_at(dim);
  int64_t offset = target.storage_offset();
  for (const Tensor& source : pieces.unaliased(write)) {
    if (source.numel() == 0) continue;
    copy_elements(make_alias(target, source.sizes(), strides, offset), source);
    offset += target.stride(dim);
  }
  Tensor result = write.finish();

  record(operation, pieces.tensors, result, [dim](Step& step) {
    const std::vector<Tensor> grads = step.grad().unbind(dim);
    for (size_t i = 0; i < grads.size(); ++i) {
      if (step.needs(i)) step.give(i, grads[i]);
    }
  });
  return result;
}

}  // namespace
}  // namespace detail

using detail::Destination;

Tensor cat(TensorList tensors, int64_t dim) { return detail::concatenate({}, tensors, dim); }
Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim) {
  detail::concatenate(Destination::out(out), tensors, dim);
  return out;
}
Tensor concat(TensorList tensors, int64_t dim) { return cat(tensors, dim); }
Tensor& concat_out(Tensor& out, TensorList tensors, int64_t dim) {
  return cat_out(out, tensors, dim);
}

Tensor stack(TensorList tensors, int64_t dim) { return detail::stack_up({}, tensors, dim); }
Tensor& stack_out(Tensor& out, TensorList tensors, int64_t dim) {
  detail::stack_up(Destination::out(out), tensors, dim);
  return out;
}

namespace {

/// The tensors with dimensions of size 1 in front, so that each has at least `rank`.
std::vector<Tensor> with_least_rank(const char* name, TensorList tensors, int64_t rank) {
  SPOOLGRAD_REQUIRE(!tensors.empty(), name, "there are no tensors to join");
  std::vector<Tensor> raised = tensors.vec();
  for (Tensor& tensor : raised) {
    while (std::ssize(tensor.impl(name).sizes) < rank) tensor = tensor.unsqueeze(0);
  }
  return raised;
}

}  // namespace

Tensor hstack(TensorList tensors) {
  const std::vector<Tensor> parts = with_least_rank("hstack", tensors, 1);
  return cat(parts, parts[0].dim() == 1 ? 0 : 1);
}
Tensor vstack(TensorList tensors) { return cat(with_least_rank("vstack", tensors, 2)); }

}  // namespace spoolgrad
