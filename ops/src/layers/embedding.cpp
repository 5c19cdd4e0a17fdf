#include <spoolgrad/ops/embedding.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/index/take_put.h"

namespace spoolgrad {
namespace {

using detail::Destination;
using detail::Pattern;

constexpr const char* kEmbedding = "embedding";

/// The rows that `indices` names, of a matrix that is `width` wide.
detail::Selection rows_at(const Tensor& indices, int64_t width) {
  detail::Selection rows;
  for (const int64_t size : indices.sizes()) rows.pattern.add_dim(size, Pattern::kIndexed);
  rows.pattern.add_dim(width, 1);
  rows.pattern.index_end = indices.dim();
  rows.add_index(indices, {0, 0});
  return rows;
}

Tensor add_to_rows(const Tensor& table, const Tensor& indices, const Tensor& values) {
  return detail::put(kEmbedding, Destination::in_place(table), table,
                     rows_at(indices, table.size(1)), values, detail::PutMode::kAdd);
}

Tensor take_rows(const Tensor& table, const Tensor& indices) {
  const NoGradGuard no_grad;
  return detail::take(kEmbedding, {}, table, rows_at(indices, table.size(1)));
}

}  // namespace

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq, bool sparse) {
  detail::common_device(kEmbedding, {weight, indices});
  SPOOLGRAD_REQUIRE(weight.dim() == 2, kEmbedding, "the weight is ", weight.sizes(),
                    " but must be [num_embeddings, embedding_dim]");
  SPOOLGRAD_REQUIRE(!sparse, kEmbedding, "there are no sparse tensors; leave sparse false");
  const Tensor rows = detail::as_indices(kEmbedding, indices);
  Tensor result = take_rows(weight, rows);

  auto* entry = detail::record(kEmbedding, {weight}, result, [=](detail::Step& step) {
    const Tensor used = step.saved();
    // A 16-bit sum is not rounded before it is divided.
    const ScalarType dtype = step.input().dtype;
    const Tensor grad = step.grad().to(scale_grad_by_freq ? detail::compute_dtype(dtype) : dtype);
    Tensor sums = add_to_rows(grad.new_zeros(step.input().sizes), used, grad);
    if (scale_grad_by_freq) {
      const Tensor none = used.new_zeros({sums.size(0), 1});
      sums = sums.div(add_to_rows(none, used, used.new_ones({})).clamp_min(1));
    }
    if (padding_idx >= 0 && padding_idx < sums.size(0)) sums.select(0, padding_idx).zero_();
    return sums;
  });
  if (entry) entry->save(rows);
  return result;
}

Tensor& embedding_out(Tensor& out, const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                      bool scale_grad_by_freq, bool sparse) {
  return detail::deliver(kEmbedding, out,
                         embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse));
}

}  // namespace spoolgrad
