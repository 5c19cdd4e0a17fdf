#include "ops/src/index/take_put.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <mutex>

#include "autograd/src/engine/leaf.h"
#include "core/src/generator_impl.h"
#include "ops/src/kernels/indexing.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

using kernels::LoopPlan;

kernels::IndexedAxis axis_of(const Tensor& tensor, int64_t dim) {
  // A 0-dim tensor is indexed as a vector of one element.
  if (tensor.dim() == 0) return {1, 0};
  // An empty tensor may have any strides, and they must not overflow an offset.
  return {tensor.size(dim), tensor.numel() == 0 ? 0 : tensor.stride(dim)};
}

/// After a failed check, a GPU skips all kernels until some thread synchronizes with it. The lock
/// keeps other threads from doing so between a check and a kernel that relies on it.
std::unique_lock<std::recursive_mutex> lock_gpu(Device device) {
  if (device.is_cpu()) return {};
  return std::unique_lock(cuda::turn_at(device));
}

void check_indices(const char* operation, const Tensor& tensor, const Pattern& pattern,
                   TensorList indices) {
  for (size_t i = 0; i < indices.size(); ++i) {
    const Tensor& index = indices[i];
    const auto [dim, shown] = pattern.indexed[i];
    // What an expanded index repeats is checked once.
    Dims sizes = index.sizes();
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] > 1 && index.strides()[d] == 0) sizes[d] = 1;
    }
    const kernels::CheckIndices kernel{.plan = index.is_contiguous()
                                                   ? LoopPlan(index.numel(), 1)
                                                   : LoopPlan(sizes, {{sizes, index.strides()}}),
                                       .size = axis_of(tensor, dim).size,
                                       .counts_from_end = pattern.counts_from_end,
                                       .operation = operation,
                                       .dim = shown};
    launch(operation, tensor.device(), kernel, {reads(index)});
  }
}

/// A single index tensor that stands for all those of a Selection.
struct FlatIndex {
  Tensor indices;
  kernels::IndexedAxis axis;
};

/// Checks the indices. Several are then added up to offsets into the tensor's memory.
FlatIndex check_and_flatten(const char* operation, const Write& write, const Tensor& tensor,
                            const Pattern& pattern, TensorList indices) {
  check_indices(operation, tensor, pattern, indices);
  const auto& indexed = pattern.indexed;
  if (indexed.size() == 1) {
    return {write.unaliased(indices[0]), axis_of(tensor, indexed[0].dim)};
  }

  Dims sizes;
  for (const Tensor& index : indices) {
    sizes = broadcast_sizes(operation, sizes, index.sizes());
  }
  const Tensor offsets = make_tensor(operation, sizes, kInt64, tensor.device());
  for (size_t i = 0; i < indexed.size(); ++i) {
    const Tensor& index = indices[i];
    const kernels::Locate kernel{
        .plan = LoopPlan(sizes, {{sizes, offsets.strides()}, {index.sizes(), index.strides()}}),
        .axis = axis_of(tensor, indexed[i].dim),
        .adds = i > 0};
    launch(operation, tensor.device(), kernel,
           {kernel.adds ? updates(offsets) : writes(offsets), reads(index)});
  }
  return {offsets, {.size = 0, .stride = 1}};  // no offset is negative, so the size plays no part
}

/// The loops of Take and Put.
LoopPlan plan_moves(const Pattern& pattern, const Tensor& tensor, const Tensor& indices,
                    const Tensor& values) {
  Dims walking_strides;
  for (const int64_t dim : pattern.walks) {
    walking_strides.push_back(dim == Pattern::kIndexed ? 0 : axis_of(tensor, dim).stride);
  }
  Dims index_sizes = indices.sizes();
  Dims index_strides = indices.strides();
  for (size_t dim = pattern.index_end; dim < pattern.sizes.size(); ++dim) {
    index_sizes.push_back(1);
    index_strides.push_back(0);
  }
  return LoopPlan(pattern.sizes,
                  {{pattern.sizes, walking_strides},
                   {index_sizes, index_strides},
                   {values.sizes(), values.strides()}},
                  LoopPlan::kRowMajor);
}

Selection saved_selection(const Step& step, const Pattern& pattern) {
  Selection selection{pattern, {}};
  for (size_t i = 0; i < pattern.indexed.size(); ++i) selection.indices.push_back(step.saved(i));
  return selection;
}

/// Which values of a put() into a tensor like `model` were replaced by later ones. To find out,
/// write each value's number in its place, and see which numbers come back.
Tensor find_replaced(const char* operation, const Tensor& model, Selection selection) {
  // The values of a row, past the dimensions of the indices, are replaced together. Test one.
  Pattern& pattern = selection.pattern;
  Dims sizes = model.sizes();
  for (size_t i = pattern.index_end; i < pattern.sizes.size(); ++i) {
    pattern.sizes[i] = sizes[pattern.walks[i]] = 1;
  }

  const int64_t count = checked_numel(operation, pattern.sizes);
  const Tensor numbers = arange(count, model.options().dtype(kInt64)).view(pattern.sizes);
  const Tensor written = make_tensor(operation, sizes, kInt64, model.device());
  put(operation, Destination::in_place(written), written, selection, numbers, PutMode::kReplace);
  return take(operation, {}, written, selection).ne(numbers);
}

/// What each selected element of a 16-bit tensor becomes when `values` are added in float32. The
/// other elements of the buffer are never touched, so the time depends on the selection alone.
Tensor rounded_totals(const char* operation, const Tensor& self, const Selection& selection,
                      const Tensor& values) {
  const NoGradGuard no_grad;
  const Tensor sums = make_tensor(operation, self.sizes(), kFloat32, self.device());
  put(operation, Destination::in_place(sums), sums, selection,
      take(operation, {}, self, selection).to(kFloat32), PutMode::kReplace);
  put(operation, Destination::in_place(sums), sums, selection, values.to(kFloat32), PutMode::kAdd);
  return take(operation, {}, sums, selection).to(self.dtype());
}

struct Take {
  static constexpr Op op{"take", "x", "y = x[indices]", "∇x = 0, then ∇x[indices] += ∇y",
                         "Where an index repeats, its gradients add up."};
  static constexpr size_t tape_inputs = 1;
  const char* name;
  Pattern pattern;
  void list(Attributes& attributes) const { pattern.list(attributes); }

  Tensor forward(const Tensor& x, TensorList indices, Write* write) const {
    const Tensor source = write->unaliased(x);
    const Tensor& y = write->target();
    if (x.is_cuda() && indices.size() == 1 && indices[0].is_contiguous() && !write->is_direct() &&
        y.numel() > 0) {
      const auto [dim, shown] = pattern.indexed[0];
      const kernels::Take take{plan_moves(pattern, source, indices[0], y), axis_of(source, dim),
                               x.dtype()};
      launch_on_gpu(name, x.device(),
                    kernels::CheckedTake{take, pattern.counts_from_end, name, shown},
                    {reads(source), reads(indices[0]), writes(y)});
      return write->finish();
    }
    const auto lock = lock_gpu(x.device());
    const auto [flat, axis] = check_and_flatten(name, *write, source, pattern, indices);
    if (y.numel() > 0) {
      launch(name, x.device(), kernels::Take{plan_moves(pattern, source, flat, y), axis, x.dtype()},
             {reads(source), reads(flat), writes(y)});
    }
    return write->finish();
  }
  void save(Entry& entry, Inputs inputs, const Tensor& /*result*/) const {
    for (const Input& index : inputs.slice(tape_inputs)) entry.save(*index.tensor);
  }
  void backward(Step& step) const {
    Tensor sums = step.sum_so_far();
    if (!sums.defined()) step.give(0, sums = step.input().zeros());
    put(name, Destination::in_place(sums), sums, saved_selection(step, pattern),
        step.grad().to(sums.dtype()), PutMode::kAdd);
  }
};

constexpr Op kPut{"put", "x v", "y = x, then y[indices] = v",
                  "∇x = ∇y, then ∇x[indices] = 0\n∇v = ∇y[indices]",
                  "Where an index repeats, the last value stays, and the others get 0."};
constexpr Op kPutAdd{"put_add", "x v", "y = x, then y[indices] += v", "∇x = ∇y\n∇v = ∇y[indices]"};

struct Put {
  static constexpr size_t tape_inputs = 2;
  const Op& op;
  const char* name;
  Pattern pattern;
  PutMode mode;
  void list(Attributes& attributes) const { pattern.list(attributes); }

  Tensor forward(const Tensor& x, const Tensor& v, TensorList indices, Write* write) const {
    const Tensor& y = write->target();
    const auto lock = lock_gpu(x.device());
    const auto [flat, axis] = check_and_flatten(name, *write, y, pattern, indices);
    const bool adds_in_float32 = mode == PutMode::kAdd && is_16_bit_float(x.dtype());
    const Tensor source =
        adds_in_float32 ? rounded_totals(name, x, {pattern, indices}, v) : write->unaliased(v);
    const kernels::Put kernel{plan_moves(pattern, y, flat, source), axis, x.dtype(),
                              mode == PutMode::kAdd && !adds_in_float32};
    if (!same_elements(y, x)) copy_elements(y, write->unaliased(x));
    if (kernel.plan.numel > 0)
      launch(name, x.device(), kernel, {updates(y), reads(flat), reads(source)});
    return write->finish();
  }
  void save(Entry& entry, Inputs inputs, const Tensor& result) const {
    entry.edits_gradient = result.is_same(*inputs[0].tensor);
    const bool needed = mode == PutMode::kReplace || entry.tracks(1);
    for (const Input& index : inputs.slice(tape_inputs)) entry.save(*index.tensor, needed);
  }
  void backward(Step& step) const {
    Tensor grad = step.take_grad();
    if (mode == PutMode::kAdd) {
      if (step.needs(1)) step.give(1, take(name, {}, grad, saved_selection(step, pattern)));
      step.give(0, std::move(grad));
      return;
    }

    // What was replaced, whether an earlier value or an old element, has no effect on the result.
    const Selection selection = saved_selection(step, pattern);
    if (step.needs(1)) {
      const Tensor taken = take(name, {}, grad, selection);
      const auto is_list = [](const Tensor& index) { return index.numel() > 1; };
      if (std::ranges::any_of(selection.indices, is_list)) {
        taken.masked_fill_(find_replaced(name, grad, selection), 0);
      }
      step.give(1, taken);
    }
    if (step.needs(0)) {
      // Filling a buffer piece by piece would otherwise copy all of its gradient for each piece.
      const Destination destination =
          is_unshared(grad) ? Destination::in_place(grad) : Destination();
      step.give(0, put(name, destination, grad, selection, grad.new_zeros({}), mode));
    }
  }
};

struct Nonzero {
  static constexpr Op op{"nonzero", "x", "y = the coordinates of the elements that are not 0"};
  const char* name;

  Tensor forward(const Tensor& x, Destination destination) const {
    const auto lock = lock_gpu(x.device());
    const Tensor mask = x.to(kBool).contiguous();

    const Tensor counter = make_tensor(name, {}, kInt64, x.device());
    launch(name, x.device(), kernels::CountTrue{mask.numel()}, {writes(counter), reads(mask)});
    const int64_t count = read_count(name, counter);

    Write write(name, destination, {}, {count, x.dim()}, kInt64, x.device());
    if (write.target().numel() > 0) {
      kernels::ListTrue kernel{count, x.dim(), {}};
      std::copy_n(x.sizes().begin(), x.dim(), kernel.sizes);
      const Tensor source = write.unaliased(mask);
      launch(name, x.device(), kernel, {writes(write.target()), reads(source)});
    }
    return write.finish();
  }
};

}  // namespace

Selection select_along(const char* operation, const Tensor& self, int64_t dim,
                       const Tensor& index) {
  common_device(operation, {self, index});
  dim = wrap_dim(operation, dim, self);
  SPOOLGRAD_REQUIRE(index.dim() <= 1, operation, "the index must be a vector, not of shape ",
                    index.sizes());
  SPOOLGRAD_REQUIRE(self.dim() > 0 || index.numel() == 1, operation,
                    "a 0-dim tensor takes one index, not ", index.numel());

  Selection selection;
  Pattern& pattern = selection.pattern;
  for (int64_t d = 0; d < self.dim(); ++d) {
    pattern.add_dim(d == dim ? index.numel() : self.size(d), d == dim ? Pattern::kIndexed : d);
  }
  pattern.index_end = std::min(dim + 1, self.dim());
  selection.add_index(as_indices(operation, self.dim() == 0 ? index.squeeze() : index), {dim, dim});
  return selection;
}

Tensor take(const char* operation, Destination destination, const Tensor& self,
            const Selection& selection) {
  Write write(operation, destination, {self}, selection.pattern.sizes, self.dtype(), self.device(),
              Write::kAnyStrides);
  return run(Take{operation, selection.pattern}, self, TensorList(selection.indices), &write);
}

Tensor put(const char* operation, Destination destination, const Tensor& self,
           const Selection& selection, const Tensor& values, PutMode mode) {
  const Device device = common_device(operation, {self, values});
  check_values_dtype(operation, values, self);
  checked_numel(operation, selection.pattern.sizes);

  Write write(operation, destination, {self, values}, self.sizes(), self.dtype(), device,
              Write::kAnyStrides);
  // The derivative reads the indices, so it needs a copy of one that this write would change.
  SmallVector<Tensor, 2> indices;
  for (const Tensor& index : selection.indices) indices.push_back(write.unaliased(index));
  return run(Put{mode == PutMode::kAdd ? kPutAdd : kPut, operation, selection.pattern, mode}, self,
             values, TensorList(indices), &write);
}

void check_values_dtype(const char* operation, const Tensor& values, const Tensor& self) {
  SPOOLGRAD_REQUIRE(values.dtype() == self.dtype(), operation, "the values are ", values.dtype(),
                    " but the tensor is ", self.dtype(), "; convert them with to()");
}

Tensor as_indices(const char* operation, const Tensor& index) {
  const ScalarType dtype = index.impl(operation).dtype;
  if (dtype == kInt64) return index;
  SPOOLGRAD_REQUIRE(dtype == kInt32, operation, "indices must be int64 or int32, not ", dtype,
                    "; convert them with to(kInt64)");
  return index.to(kInt64);
}

Tensor as_values(const char* operation, const Scalar& value, const Tensor& self) {
  check_fits(operation, value, self.impl(operation).dtype);
  return self.new_full({}, value);
}

int64_t read_count(const char* operation, const Tensor& counter) {
  if (counter.is_cuda()) note_host_access(operation, counter.impl().storage.get());
  const Tensor on_host = counter.cpu();
  return *reinterpret_cast<const int64_t*>(host_access(operation, on_host));
}

Tensor find_nonzero(const char* operation, Destination destination, const Tensor& self) {
  SPOOLGRAD_REQUIRE(self.impl(operation).sizes.size() <= kernels::ListTrue::kMaxDims, operation,
                    "the tensor has ", self.dim(), " dimensions; the limit is ",
                    kernels::ListTrue::kMaxDims);
  return run(Nonzero{operation}, self, destination);
}

}  // namespace spoolgrad::detail
