// What the operation table cannot show of the rarer layers and losses.
#include <spoolgrad/spoolgrad.h>

#include <cmath>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::nn {
namespace {

TEST(RareLayers, PrintTheirOptions) {
  EXPECT_EQ(str(Hardshrink()), "Hardshrink(0.5)");
  EXPECT_EQ(str(Threshold(1, 2)), "Threshold(threshold=1, value=2)");
  EXPECT_EQ(str(AlphaDropout()), "AlphaDropout(p=0.5, inplace=false)");
  EXPECT_EQ(str(Bilinear(1, 2, 3)),
            "Bilinear(in1_features=1, in2_features=2, out_features=3, bias=true)");
  EXPECT_EQ(str(EmbeddingBag(EmbeddingBagOptions(3, 2).mode(kSum).padding_idx(-1))),
            "EmbeddingBag(num_embeddings=3, embedding_dim=2, mode=kSum, padding_idx=2)");
  EXPECT_EQ(str(PairwiseDistance()), "PairwiseDistance(p=2, eps=1e-06, keepdim=false)");
  EXPECT_EQ(str(CTCLoss()), "CTCLoss()");
  EXPECT_EQ(str(MultiMarginLoss()), "MultiMarginLoss(p=1, margin=1, reduction=kMean)");
}

TEST(RareLayers, WorkInContainersAndAsClones) {
  const Sequential model(EmbeddingBag(5, 4), RReLU(), AlphaDropout(), GLU(), Softsign());
  model->eval();
  const auto copy = std::dynamic_pointer_cast<SequentialImpl>(model->clone());
  const Tensor tokens = tensor({1, 2, 3, 4});
  EXPECT_SAME_BITS(copy->forward(tokens.view({2, 2})), model->forward(tokens, tensor({0, 2})));

  const AnyModule loss(TripletMarginLoss(TripletMarginLossOptions().margin(3).eps(0)));
  EXPECT_CLOSE(loss.clone().forward(zeros({1}), ones({1}), full({1}, 2.0)), tensor(2.0));
  const Bilinear layer(2, 3, 4);
  EXPECT_SAME_BITS(AnyModule(layer).clone().forward(ones({2}), ones({3})),
                   layer(ones({2}), ones({3})));
}

TEST(RareLayers, SixteenBitResultsAreRoundedOnce) {
  manual_seed(1);
  const Tensor x = randn({300, 4}).to(kBFloat16), wide = x.to(kFloat32);
  const auto expect_rounded_once = [&](const auto& f) {
    EXPECT_SAME_BITS(f(x), f(wide).to(kBFloat16));
  };
  expect_rounded_once([](const Tensor& t) { return functional::tanhshrink(t); });
  expect_rounded_once([](const Tensor& t) {
    return functional::embedding_bag(arange(300).view({1, 300}), t);
  });
  expect_rounded_once([](const Tensor& t) {
    return ctc_loss(t, tensor({1, 2}), tensor(300), tensor(2));
  });
  expect_rounded_once([](const Tensor& t) { return triplet_margin_loss(t, t.flip(0), t.flip(1)); });

  const AutocastGuard lower(kBFloat16);
  EXPECT_SAME_BITS(soft_margin_loss(x, x.sign()), soft_margin_loss(wide, x.sign()));
}

TEST(RareLayers, ExtremesGiveTheLimits) {
  EXPECT_CLOSE(functional::softsign(tensor({-INFINITY, INFINITY})), tensor({-1.0, 1.0}));
  const Tensor huge = tensor({{3e30, 4e30}});
  EXPECT_CLOSE(cosine_embedding_loss(huge, -huge, ones({1})), tensor(2.0));
  EXPECT_CLOSE(poisson_nll_loss(tensor({-INFINITY}), zeros({1}), true, true, 0, Reduction::Sum),
               tensor(0.0));
  const Tensor rate = zeros({1}, requires_grad());
  poisson_nll_loss(rate, zeros({1}), false, false, 0, Reduction::Sum).backward();
  EXPECT_CLOSE(rate.grad(), ones({1}));
  EXPECT_TRUE(multi_margin_loss(tensor({1.0F, NAN}), tensor(0)).isnan().item<bool>());
  EXPECT_CLOSE(pdist(zeros({3, 0})), zeros({3}));
  EXPECT_CLOSE(pdist(zeros({0, 3})), zeros({0}));
}

TEST(RareLayers, RefuseWhatTheyCannotHonour) {
  Tensor whole = tensor({1, 2});
  EXPECT_ERROR(celu_(whole), "celu_", "int64");
  EXPECT_ERROR(functional::gumbel_softmax(ones({2}), functional::GumbelSoftmaxFuncOptions().tau(0)),
               "tau is 0");
  EXPECT_ERROR(bilinear(ones({2}), ones({3}), ones({1, 3, 2})), "[1, 3, 2]",
               "[out_features, 2, 3]");
  EXPECT_ERROR(init::sparse_(ones({2, 2}), 1.5), "sparse_", "1.5");
  const auto empty_distance = TripletMarginWithDistanceLossOptions::distance_function_t();
  const TripletMarginWithDistanceLoss loss(
      TripletMarginWithDistanceLossOptions().distance_function(empty_distance));
  EXPECT_ERROR(loss(ones({1}), ones({1}), ones({1})), "distance_function is empty");
}

TEST(EmbeddingBag, TheMaximumOfBagsOfAnyLength) {
  manual_seed(1);
  for (const Device device : test::devices()) {
    const Tensor table = randn({50, 3}, device), tokens = randint(50, {137}).to(device);
    const std::vector<int64_t> offsets = {0, 1, 3, 10, 11, 75, 101, 134};
    const EmbeddingBag bag = EmbeddingBag::from_pretrained(
        table, EmbeddingBagFromPretrainedOptions().mode(kMax).include_last_offset(true));
    const Tensor found = bag(tokens, tensor(offsets).to(device));
    ASSERT_EQ(found.size(0), 7);
    EXPECT_FALSE(found.requires_grad());
    for (int64_t i = 0; i < 7; ++i) {
      EXPECT_SAME_BITS(found[i],
                       embedding(table, tokens.slice(0, offsets[i], offsets[i + 1])).amax(0));
    }
  }
}

TEST(EmbeddingBag, InfinitiesNanAndEmptyBags) {
  const Tensor table = tensor({{NAN, 1.0F}, {-INFINITY, 2.0F}}), offsets = tensor({0, 2, 3});
  auto options = functional::EmbeddingBagFuncOptions().offsets(offsets).mode(kMax);
  EXPECT_CLOSE(functional::embedding_bag(tensor({1, 0, 1}), table, options),
               tensor({{NAN, 2.0F}, {-INFINITY, 2.0F}, {0.0F, 0.0F}}));
  for (const EmbeddingBagMode mode : {EmbeddingBagMode(kMean), EmbeddingBagMode(kMax)}) {
    options.mode(mode).padding_idx(0);
    EXPECT_CLOSE(functional::embedding_bag(tensor({0, 0, 1}), table, options),
                 tensor({{0.0F, 0.0F}, {-INFINITY, 2.0F}, {0.0F, 0.0F}}));
    const EmbeddingBag bag(EmbeddingBagOptions(2, 2).mode(mode));
    EXPECT_CLOSE(bag(zeros({3, 0}, kInt64)), zeros({3, 2}));
    EXPECT_CLOSE(bag(tensor({1}), zeros({0}, kInt64)), zeros({0, 2}));
  }
}

TEST(EmbeddingBag, ARefusedCallShrinksNoRow) {
  const EmbeddingBag bag =
      EmbeddingBag::from_pretrained(ones({2, 4}), EmbeddingBagFromPretrainedOptions().max_norm(1));
  const Tensor tokens = tensor({0, 0});
  EXPECT_ERROR(bag(tokens), "embedding_bag", "offsets");
  EXPECT_ERROR(bag(tokens, tensor({0, 2, 1})), "offsets must not fall");
  EXPECT_ERROR(bag(tokens, tensor({0, 3})), "the 2 indices");
  EXPECT_ERROR(bag(tensor({0, 2}), tensor({0})), "embedding_bag", "[0, 2)");
  EXPECT_ERROR(bag(tokens, tensor({0}), ones({2})), "kSum");
  EXPECT_CLOSE(bag->weight, ones({2, 4}));
  EXPECT_CLOSE(bag(tokens, tensor({0})), full({1, 4}, 0.5));
  EXPECT_CLOSE(bag->weight[1], ones({4}));
}

TEST(CtcLoss, HasTheTrueGradientWithoutALogSoftmax) {
  manual_seed(1);
  const auto loss = [](const std::vector<Tensor>& x) {
    return std::vector{ctc_loss(x[0], tensor({1, 1, 2}), tensor({4, 3}), tensor({2, 1}))};
  };
  EXPECT_NO_THROW(autograd::gradcheck(loss, {randn({4, 2, 3}, kFloat64).requires_grad_()}));
}

TEST(CtcLoss, ProbabilitiesOfZeroLeaveTheGradientFinite) {
  const Tensor certain = one_hot(tensor({1, 0, 1, 2})).to(kFloat32);
  const Tensor log_probs = certain.log().requires_grad_();
  const autograd::DetectAnomalyGuard guard;
  const Tensor loss =
      ctc_loss(log_probs, tensor({1, 1, 2}), tensor(4), tensor(3), 0, Reduction::Sum);
  loss.backward();
  EXPECT_CLOSE(loss, tensor(0.0));
  EXPECT_CLOSE(log_probs.grad(), -certain);
}

TEST(CtcLoss, NanStaysInItsSampleAndPaddingIsNotRead) {
  const Tensor log_probs = full({3, 2, 2}, std::log(0.5));
  log_probs.select(1, 0).fill_(NAN);
  log_probs[2].fill_(NAN);
  log_probs.requires_grad_();
  const Tensor losses = ctc_loss(log_probs, tensor({1, 1}), {3, 2}, {1, 1}, 0, Reduction::None);
  losses.sum().backward();
  EXPECT_CLOSE(losses, tensor({NAN, -std::log(0.75F)}));
  EXPECT_CLOSE(log_probs.grad().select(1, 1), tensor({{-1.0, -2.0}, {-1.0, -2.0}, {0.0, 0.0}}) / 3);
}

TEST(CtcLoss, ALongInputDoesNotUnderflow) {
  // One label can be spelled in T (T + 1) / 2 ways.
  const Tensor log_probs = full({2000, 2}, std::log(0.5), kFloat64);
  EXPECT_NEAR(ctc_loss(log_probs, tensor({1}), tensor(2000), tensor(1)).item<double>(),
              2000 * std::log(2) - std::log(1000 * 2001), 1e-8);
}

TEST(CtcLoss, RefusesBadLabelsAndLengths) {
  const Tensor log_probs = zeros({3, 1, 4}), three = tensor({3}), two = tensor({2});
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1, 4}), three, two), "ctc_loss", "[0, 4)", "element 1");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({0, 1}), three, two), "not be the blank, 0");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1.5, 1.0}), three, two), "element 0");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1, 2}), -three, two), "input_lengths", "[0, 3]");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1, 2}), three.to(kFloat32), two), "must be integral");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1, 2}), three, tensor({1, 1})), "a batch of 1");
  EXPECT_ERROR(ctc_loss(log_probs, tensor({1, 2}), three, two, 4), "blank is 4");
}

}  // namespace
}  // namespace spoolgrad::nn
