#include "tensors.h"

namespace course {
namespace {

void check_attention() {
  seed_tensors();
  const int length = whole(3, 5);
  const Tensor key = randn({2, length, 4}, requires_grad()),
               value = randn({2, length, 4}, requires_grad());
  const Tensor query = randn({2, length, 4}, requires_grad());
  const Tensor ours = attend_causally(query, key, value);
  require(!ours.isnan().any().item<bool>(),
          "The result has a NaN. Does every position see at least itself?");
  const Tensor other_ending = value.detach().clone();
  other_ending.select(1, -1).add_(100);
  require(allclose(ours.select(1, 0), attend_causally(query, key, other_ending).select(1, 0)),
          "The result at position 0 changed when only the last token did, so it sees the future.\n",
          "Which score does softmax turn into a weight of exactly 0?");
  const Tensor theirs = scaled_dot_product_attention(query, key, value, {}, 0, /*is_causal=*/true);
  expect("The result", ours, theirs, "The weights of each row must still add up to 1.");
  expect_gradients(ours, theirs, {query, key, value});
  const Tensor far = full_like(query, 1e6);
  expect("With very low scores, the result at position 0",
         attend_causally(far, -far, value).select(1, 0), value.select(1, 0),
         "A real score can be lower than your mask. Only one number is lower than all others.");
}

const Check kAttention(11, check_attention);

}  // namespace
}  // namespace course
