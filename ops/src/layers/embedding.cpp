#include <spoolgrad/ops/embedding.h>

#include "ops/src/index/take_put.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

constexpr const char* kEmbedding = "embedding";

/// The rows that `indices` names, of a matrix that is `width` wide.
Selection rows_at(const Tensor& indices, int64_t width) {
  Selection rows;
  for (const int64_t size : indices.sizes()) rows.pattern.add_dim(size, Pattern::kIndexed);
  rows.pattern.add_dim(width, 1);
  rows.pattern.index_end = indices.dim();
  rows.add_index(indices, {0, 0});
  return rows;
}

Tensor add_to_rows(const Tensor& table, const Tensor& indices, const Tensor& values) {
  return put(kEmbedding, Destination::in_place(table), table, rows_at(indices, table.size(1)),
             values, PutMode::kAdd);
}

/// How often each of `indices` occurs, with one more dimension of size 1. Only their own rows of
/// the counts are touched.
Tensor frequencies(const Tensor& indices, int64_t rows) {
  const Tensor counts = make_tensor(kEmbedding, {rows, 1}, kInt64, indices.device());
  put(kEmbedding, Destination::in_place(counts), counts, rows_at(indices, 1), indices.new_zeros({}),
      PutMode::kReplace);
  return take(kEmbedding, {}, add_to_rows(counts, indices, indices.new_ones({})),
              rows_at(indices, 1));
}

struct Embedding {
  static constexpr Op op{kEmbedding, "W", "y = W[indices]", "∇W = 0, then ∇W[indices] += ∇y",
                         "Where an index repeats, its gradients add up."};
  static constexpr Saves saves = kSecond;
  static constexpr size_t tape_inputs = 1;
  int64_t padding_idx;
  bool scale_grad_by_freq;
  SPOOLGRAD_ATTRIBUTES(padding_idx, scale_grad_by_freq)

  Tensor forward(const Tensor& table, const Tensor& indices) const {
    const NoGradGuard no_grad;
    return take(kEmbedding, {}, table, rows_at(indices, table.size(1)));
  }
  void backward(Step& step) const {
    const Tensor used = step.saved();
    const Tensor sums = step.sum_so_far();
    if (!sums.defined()) return step.give(0, whole_gradient(step, used));
    Tensor grad = step.grad().to(sums.dtype());
    if (scale_grad_by_freq) grad = grad.div(frequencies(used, sums.size(0)));
    if (padding_idx >= 0) grad = grad.masked_fill(used.eq(padding_idx).unsqueeze(-1), 0);
    add_to_rows(sums, used, grad);
  }
  Tensor whole_gradient(const Step& step, const Tensor& used) const {
    // A 16-bit sum is not rounded before it is divided.
    const ScalarType dtype = step.input().dtype;
    const Tensor grad = step.grad().to(scale_grad_by_freq ? compute_dtype(dtype) : dtype);
    Tensor sums = add_to_rows(grad.new_zeros(step.input().sizes), used, grad);
    if (scale_grad_by_freq) {
      const Tensor none = used.new_zeros({sums.size(0), 1});
      sums = sums.div(add_to_rows(none, used, used.new_ones({})).clamp_min(1));
    }
    if (padding_idx >= 0 && padding_idx < sums.size(0)) sums.select(0, padding_idx).zero_();
    return sums;
  }
};

}  // namespace
}  // namespace detail

using detail::kEmbedding;

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq, bool sparse) {
  detail::common_device(kEmbedding, {weight, indices});
  SPOOLGRAD_REQUIRE(weight.dim() == 2, kEmbedding, "the weight is ", weight.sizes(),
                    " but must be [num_embeddings, embedding_dim]");
  SPOOLGRAD_REQUIRE(!sparse, kEmbedding, "there are no sparse tensors; leave sparse false");
  const Tensor rows = detail::as_indices(kEmbedding, indices);
  return run(detail::Embedding{padding_idx, scale_grad_by_freq}, weight, rows);
}

Tensor& embedding_out(Tensor& out, const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                      bool scale_grad_by_freq, bool sparse) {
  return deliver(kEmbedding, out,
                 embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse));
}

}  // namespace spoolgrad
