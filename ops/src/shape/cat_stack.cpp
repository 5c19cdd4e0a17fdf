#include <spoolgrad/ops/join.h>

#include <vector>

#include "ops/src/operation.h"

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

  template <class Operation>
  Tensor join(const Operation& operation, Destination destination, IntArrayRef sizes) const {
    Write write(operation.op.name, destination, tensors, sizes, dtype, device,
                Write::kAnyStridesAndDtype);
    return run(operation, TensorRefs(tensors), &write);
  }

  SmallVector<TensorRef, 8> tensors;
  Device device = kCPU;
  ScalarType dtype;
};

/// A tensor of shape [0] may be joined to any, so that a loop can start from an empty one.
bool is_skipped(IntArrayRef sizes) { return sizes.size() == 1 && sizes[0] == 0; }

/// The tensors that have elements, with a copy in place of any that `write` would overwrite.
SmallVector<Tensor, 8> unaliased(const Write& write, TensorRefs tensors) {
  SmallVector<Tensor, 8> sources;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() > 0) sources.push_back(write.unaliased(tensor));
  }
  return sources;
}

struct Cat {
  static constexpr Op op{"cat", "", "y = the inputs, joined",
                         "Each input gets its own part of ∇y."};
  int64_t dim;
  Dims lengths = {};  // of the inputs along `dim`, once the operation is on the tape
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(TensorRefs tensors, Write* write) const {
    const Tensor& target = write->target();
    int64_t offset = target.storage_offset();
    for (const Tensor& source : unaliased(*write, tensors)) {
      copy_elements(make_alias(target, source.sizes(), target.strides(), offset), source);
      offset += source.size(dim) * target.stride(dim);
    }
    return write->finish();
  }
  void save(Entry& /*entry*/, Inputs inputs, const Tensor& /*result*/) {
    for (const Input& input : inputs) {
      lengths.push_back(is_skipped(input.tensor->sizes()) ? 0 : input.tensor->size(dim));
    }
  }
  void backward(Step& step) const {
    const std::vector<Tensor> grads = step.grad().split_with_sizes(lengths, dim);
    for (size_t i = 0; i < grads.size(); ++i) {
      if (step.needs(i)) step.give(i, lengths[i] == 0 ? step.input(i).zeros() : grads[i]);
    }
  }
};

struct Stack {
  static constexpr Op op{"stack", "", Cat::op.forward, Cat::op.backward};
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(TensorRefs tensors, Write* write) const {
    const Tensor& target = write->target();
    Dims strides = target.strides();
    strides.erase_at(dim);
    int64_t offset = target.storage_offset();
    for (const Tensor& source : unaliased(*write, tensors)) {
      copy_elements(make_alias(target, source.sizes(), strides, offset), source);
      offset += target.stride(dim);
    }
    return write->finish();
  }
  void backward(Step& step) const {
    const std::vector<Tensor> grads = step.grad().unbind(dim);
    for (size_t i = 0; i < grads.size(); ++i) {
      if (step.needs(i)) step.give(i, grads[i]);
    }
  }
};

bool equal_but_for(int64_t dim, IntArrayRef a, IntArrayRef b) {
  return a.size() == b.size() && a.slice(0, dim) == b.slice(0, dim) &&
         a.slice(dim + 1) == b.slice(dim + 1);
}

Tensor cat_to(Destination destination, TensorList tensors, int64_t dim) {
  const Pieces pieces("cat", tensors);
  size_t model = 0;
  while (model + 1 < tensors.size() && is_skipped(tensors[model].sizes())) ++model;
  Dims sizes = tensors[model].sizes();
  SPOOLGRAD_REQUIRE(!sizes.empty(), "cat", "tensor ", model, " has no dimensions; use stack");
  dim = is_skipped(sizes) ? 0 : wrap_dim("cat", dim, tensors[model].dim());

  sizes[dim] = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const IntArrayRef own = tensors[i].sizes();
    if (is_skipped(own)) continue;
    SPOOLGRAD_REQUIRE(equal_but_for(dim, own, sizes), "cat", "tensor ", i, " is ", own,
                      " but tensor ", model, " is ", tensors[model].sizes(),
                      "; they may differ only in dimension ", dim);
    SPOOLGRAD_REQUIRE(own[dim] <= INT64_MAX - sizes[dim], "cat", "the sizes of dimension ", dim,
                      " add up to more than int64 holds");
    sizes[dim] += own[dim];
  }
  return pieces.join(Cat{dim}, destination, sizes);
}

Tensor stack_to(Destination destination, TensorList tensors, int64_t dim) {
  const Pieces pieces("stack", tensors);
  for (size_t i = 1; i < tensors.size(); ++i) {
    SPOOLGRAD_REQUIRE(tensors[i].is_same_size(tensors[0]), "stack", "tensor ", i, " is ",
                      tensors[i].sizes(), " but tensor 0 is ", tensors[0].sizes(),
                      "; all must have one shape");
  }
  dim = wrap_dim("stack", dim, tensors[0].dim() + 1);
  Dims sizes = tensors[0].sizes();
  sizes.insert_at(dim, static_cast<int64_t>(tensors.size()));
  return pieces.join(Stack{dim}, destination, sizes);
}

/// The tensors with dimensions of size 1 in front, so that each has at least `rank`.
std::vector<Tensor> with_min_rank(const char* name, TensorList tensors, int64_t rank) {
  SPOOLGRAD_REQUIRE(!tensors.empty(), name, "there are no tensors to join");
  std::vector<Tensor> raised = tensors.vec();
  for (Tensor& tensor : raised) {
    const int64_t missing = rank - std::ssize(tensor.impl(name).sizes);
    for (int64_t i = 0; i < missing; ++i) tensor = tensor.unsqueeze(0);
  }
  return raised;
}

}  // namespace
}  // namespace detail

Tensor cat(TensorList tensors, int64_t dim) { return detail::cat_to({}, tensors, dim); }
Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim) {
  return out = detail::cat_to(Destination::out(out), tensors, dim);
}
Tensor concat(TensorList tensors, int64_t dim) { return cat(tensors, dim); }
Tensor& concat_out(Tensor& out, TensorList tensors, int64_t dim) {
  return cat_out(out, tensors, dim);
}

Tensor stack(TensorList tensors, int64_t dim) { return detail::stack_to({}, tensors, dim); }
Tensor& stack_out(Tensor& out, TensorList tensors, int64_t dim) {
  return out = detail::stack_to(Destination::out(out), tensors, dim);
}

Tensor hstack(TensorList tensors) {
  const std::vector<Tensor> parts = detail::with_min_rank("hstack", tensors, 1);
  return cat(parts, parts[0].dim() == 1 ? 0 : 1);
}
Tensor vstack(TensorList tensors) { return cat(detail::with_min_rank("vstack", tensors, 2)); }

}  // namespace spoolgrad
