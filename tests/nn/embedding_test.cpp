#include <spoolgrad/spoolgrad.h>

#include "tests/support/expect.h"

namespace spoolgrad::nn {
namespace {

TEST(Embedding, APretrainedTableIsSharedAndFrozen) {
  const Tensor table = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const Embedding frozen = Embedding::from_pretrained(table);
  EXPECT_TRUE(frozen->weight.is_same(table));
  EXPECT_FALSE(frozen(tensor({1})).requires_grad());

  const auto options = EmbeddingFromPretrainedOptions().freeze(false).padding_idx(0);
  const Embedding trained = Embedding::from_pretrained(table.clone(), options);
  const Tensor rows = trained(tensor({0, 1}));
  EXPECT_CLOSE(rows, table);
  rows.sum().backward();
  EXPECT_CLOSE(trained->weight.grad(), tensor({{0.0, 0.0}, {1.0, 1.0}}));
}

TEST(Embedding, ACloneOfAPretrainedOneHasItsOwnTable) {
  const Embedding original = Embedding::from_pretrained(ones({2, 2}));
  init::zeros_(original->clone()->parameters()[0]);
  EXPECT_CLOSE(original->weight, ones({2, 2}));
  EXPECT_FALSE(original->weight.requires_grad());
}

TEST(Embedding, MaxNormShrinksTheRowsThatAreUsedAndOnlyOnce) {
  const Tensor table = tensor({{3.0, 4.0}, {0.3, 0.4}, {6.0, 8.0}}, requires_grad());
  const auto options = functional::EmbeddingFuncOptions().max_norm(1);
  EXPECT_ERROR(functional::embedding(tensor({0, 3}), table, options), "embedding", "index 3");
  EXPECT_EQ(table[0][0].item<float>(), 3);

  functional::embedding(tensor({0, 0, 1}), table, options).sum().backward();
  EXPECT_CLOSE(table, tensor({{0.6, 0.8}, {0.3, 0.4}, {6.0, 8.0}}));
  EXPECT_CLOSE(table.grad(), tensor({{2.0, 2.0}, {1.0, 1.0}, {0.0, 0.0}}));
}

TEST(Embedding, PrintsTheOptionsThatAreSet) {
  EXPECT_EQ(str(Embedding(4, 2)), "Embedding(num_embeddings=4, embedding_dim=2)");
  EXPECT_EQ(str(Embedding(EmbeddingOptions(4, 2).padding_idx(-1).max_norm(1))),
            "Embedding(num_embeddings=4, embedding_dim=2, padding_idx=3, max_norm=1)");
}

TEST(Embedding, RefusesWhatItCannotHonour) {
  EXPECT_ERROR(Embedding(EmbeddingOptions(4, 2).sparse(true)), "sparse");
  EXPECT_ERROR(embedding(ones({4, 2}), tensor({0}), -1, false, true), "sparse");
  EXPECT_ERROR(Embedding(EmbeddingOptions(4, 2).padding_idx(4)), "padding_idx is 4", "4 rows");
  EXPECT_ERROR(Embedding(EmbeddingOptions(4, 2)._weight(ones({2, 4}))), "[2, 4]", "[4, 2]");
  EXPECT_ERROR(Embedding(-1, 2), "negative");
  EXPECT_ERROR(Embedding::from_pretrained(ones({4})), "[4]");
  EXPECT_ERROR(Embedding(4, 2)(tensor({1.0})), "float32", "to(kInt64)");
  EXPECT_ERROR(Embedding(0, 2)(tensor({0})), "index 0");
}

}  // namespace
}  // namespace spoolgrad::nn
