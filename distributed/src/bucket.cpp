#include "distributed/src/bucket.h"

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/ops/creation.h>

#include <map>

namespace spoolgrad::detail::mpi {
namespace {

/// Calls `copy` with each tensor and its place in `row`.
template <class Copy>
void for_each_place(const std::vector<Tensor>& tensors, const Tensor& row, Copy copy) {
  const NoGradGuard no_grad;
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    copy(tensor, row.narrow(0, start, tensor.numel()).view(tensor.sizes()));
    start += tensor.numel();
  }
}

}  // namespace

// The row is put together where the tensors are, so a GPU makes one transfer for all of them.
Tensor Bucket::pack(ScalarType dtype) const {
  const Tensor row = empty({numel}, tensors.front().options().dtype(dtype));
  for_each_place(tensors, row, [](const Tensor& from, const Tensor& place) { place.copy_(from); });
  return row.cpu();
}

void Bucket::unpack(const Tensor& row) const {
  for_each_place(tensors, row.to(tensors.front().device()),
                 [](const Tensor& to, const Tensor& place) { to.copy_(place); });
}

std::vector<Bucket> fill_buckets(TensorList tensors, int64_t max_bytes) {
  std::vector<Bucket> buckets;
  std::map<ScalarType, size_t> newest;
  for (const Tensor& tensor : tensors) {
    const auto [open, is_first] = newest.try_emplace(tensor.dtype());
    if (is_first ||
        (buckets[open->second].numel + tensor.numel()) * tensor.element_size() > max_bytes) {
      open->second = buckets.size();
      buckets.emplace_back();
    }
    buckets[open->second].tensors.push_back(tensor);
    buckets[open->second].numel += tensor.numel();
  }
  return buckets;
}

}  // namespace spoolgrad::detail::mpi
