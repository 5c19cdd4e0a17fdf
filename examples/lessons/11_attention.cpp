// Lesson 11: attention from primitives. Read docs/course/11_attention.md beside it.
#include <cmath>

#include "lesson.h"

using namespace spoolgrad;
using lesson::agree;

// Each is [..., length, width].
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value) {
  Tensor scores = query.matmul(key.mT()) / std::sqrt(query.size(-1));
  return scores.softmax(-1).matmul(value);
}

// x is [length, width].
Tensor self_attend(const Tensor& x, nn::MultiheadAttention& layer) {
  const int64_t heads = layer->options.num_heads();
  Tensor all = x.matmul(layer->in_proj_weight.t()) + layer->in_proj_bias;  // [length, 3 * width]
  Tensor qkv = all.view({x.size(0), 3, heads, -1}).permute({1, 2, 0, 3});  // [3, heads, length, d]
  Tensor mixed = attend(qkv[0], qkv[1], qkv[2]);                           // [heads, length, d]
  return layer->out_proj(mixed.transpose(0, 1).reshape(x.sizes()));        // [length, width]
}

int main() {
  manual_seed(0);

  lesson::heading("Attention is a soft look-up");
  Tensor keys = tensor({{1.0, 0.0}, {0.0, 1.0}});
  Tensor values = tensor({{10.0}, {20.0}});
  Tensor queries = tensor({{200.0, 0.0}, {0.0, 200.0}, {0.0, 0.0}});
  SHOW(attend(queries, keys, values));

  lesson::heading("Heads are a view");
  nn::MultiheadAttention layer(/*embed_dim=*/8, /*num_heads=*/2);
  layer->to(kFloat64);
  Tensor tokens = randn({5, 8}, dtype(kFloat64).requires_grad(true));
  Tensor theirs = std::get<0>(layer(tokens, tokens, tokens));
  SHOW(agree(self_attend(tokens, layer), theirs, tokens));

  lesson::heading("Why the library has a kernel for it");
  Tensor x = randn({1000, 8}, requires_grad());
  SHOW(autograd::tape_of(attend(x, x, x)).saved_bytes());
  SHOW(autograd::tape_of(scaled_dot_product_attention(x, x, x)).saved_bytes());
}
