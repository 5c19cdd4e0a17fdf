#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

constexpr int64_t kEachLoss = at::Reduction::None;
constexpr int64_t kSumOfLosses = at::Reduction::Sum;

void add_margin_loss_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input any = sample({2, 3});
  const Input other = positive({2, 3});
  const Input third = unit({2, 3});
  const Input signs = values({2, 3}, {1, -1, -1, 1, -1, 1}).constant();
  const Input two_signs = indices({2}, {1, -1});
  const Input labels = indices({2}, {2, 0});
  const Input weights = positive({3}).constant().optional();
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    return rows.add(name, inputs, call).only("f64");
  };

  add("soft_margin_loss", {grid, nonzero({kN, kM}).constant()},
      AS_FUNCTION(soft_margin_loss, y.sign()))
      .only(kFloats);
  add("soft_margin_loss/far", {values({2}, {-200, 200}), indices({2}, {1, 1})},
      AS_FUNCTION(soft_margin_loss, y, kEachLoss))
      .only("f32")
      .differs("f32", "libtorch's exp overflows");
  add("SoftMarginLoss", {any, signs}, CALL(nn::SoftMarginLoss(torch::kSum)(x, y)));

  add("hinge_embedding_loss", {grid, nonzero({kN, kM}).constant()},
      AS_FUNCTION(hinge_embedding_loss, y.sign(), 0.95))
      .only(kFloats);
  add("hinge_embedding_loss/other_targets", {any, indices({2, 3}, {0, 2, 0, 1, 0, -1})},
      AS_FUNCTION(hinge_embedding_loss, y, 0.95, kEachLoss));
  add("HingeEmbeddingLoss", {any, signs},
      CALL(nn::HingeEmbeddingLoss(
          nn::HingeEmbeddingLossOptions().margin(0.45).reduction(torch::kSum))(x, y)));

  add("margin_ranking_loss", {grid, positive({kN, kM}), nonzero({kN, kM}).constant()},
      AS_FUNCTION(margin_ranking_loss, y, z.sign(), 0.33))
      .only("i64, f32, f64");
  add("margin_ranking_loss/ranks_differ", {any, other, indices({3}, {1, -1, 1})},
      AS_FUNCTION(margin_ranking_loss, y, z));
  add("margin_ranking_loss/functional_ranks_differ", {any, other, indices({3}, {1, -1, 1})},
      CALL(F::margin_ranking_loss(x, y, z)));
  add("MarginRankingLoss", {any, other, signs},
      CALL(nn::MarginRankingLoss(
          nn::MarginRankingLossOptions().margin(0.33).reduction(torch::kNone))(x, y, z)));

  add("cosine_embedding_loss", {sample({kN, kM}), positive({kN, kM}), nonzero({kN}).constant()},
      AS_FUNCTION(cosine_embedding_loss, y, z.sign(), -0.9))
      .only(kFloats);
  add("cosine_embedding_loss/unbatched", {sample({3}), positive({3}), indices({}, {1})},
      AS_FUNCTION(cosine_embedding_loss, y, z, 0, kEachLoss));
  add("cosine_embedding_loss/zero_vector",
      {values({2, 3}, {0, 0, 0, 1e-7, 0, 2e-7}), other, two_signs},
      AS_FUNCTION(cosine_embedding_loss, y, z, -1, kEachLoss))
      .only("f32")
      .not_smooth();
  add("CosineEmbeddingLoss", {any, other, two_signs},
      CALL(nn::CosineEmbeddingLoss(
          nn::CosineEmbeddingLossOptions().margin(-0.95).reduction(torch::kNone))(x, y, z)));

  add("multi_margin_loss", {sample({kN, 4}), indices_below(4, {kN})},
      AS_FUNCTION(multi_margin_loss, y, 1, 0.93, {}, kEachLoss))
      .only(kFloats);
  add("multi_margin_loss/unbatched", {sample({3}), indices({}, {1})},
      AS_FUNCTION(multi_margin_loss, y, 2, 2.93, {}, kEachLoss));
  add("multi_margin_loss/bad_label", {any, indices({2}, {0, 3})},
      AS_FUNCTION(multi_margin_loss, y));
  add("multi_margin_loss/cubic", {any, labels}, AS_FUNCTION(multi_margin_loss, y, 3));
  add("MultiMarginLoss", {any, labels, weights},
      CALL(nn::MultiMarginLoss(nn::MultiMarginLossOptions().p(2).margin(1.93).weight(z))(x, y)));

  add("multilabel_soft_margin_loss", {sample({kN, 4}), probability({kN, 4})},
      CALL(F::multilabel_soft_margin_loss(x, y)))
      .only(kFloats);
  add("MultiLabelSoftMarginLoss", {any, indices({2, 3}, {1, 0, 1, 0, 0, 1}), weights},
      CALL(nn::MultiLabelSoftMarginLoss(
          nn::MultiLabelSoftMarginLossOptions().weight(z).reduction(torch::kNone))(x, y)));

  add("triplet_margin_loss", {grid, positive({kN, kM}), unit({kN, kM})},
      AS_FUNCTION(triplet_margin_loss, y, z))
      .only(kFloats);
  add("triplet_margin_loss/ranks_differ", {any, other, sample({3})},
      AS_FUNCTION(triplet_margin_loss, y, z));
  add("TripletMarginLoss", {any, other, third},
      CALL(nn::TripletMarginLoss(
          nn::TripletMarginLossOptions().margin(2).p(3).eps(0.1).swap(true).reduction(
              torch::kNone))(x, y, z)));
  add("triplet_margin_with_distance_loss", {any, other, third},
      CALL(F::triplet_margin_with_distance_loss(x, y, z)));
  static constexpr auto squared = [](const Tensor& a, const Tensor& b) {
    return (a - b).square().sum(-1);
  };
  add("TripletMarginWithDistanceLoss", {any, other, third},
      CALL(nn::TripletMarginWithDistanceLoss(nn::TripletMarginWithDistanceLossOptions()
                                                 .distance_function(squared)
                                                 .margin(9)
                                                 .swap(true)
                                                 .reduction(torch::kSum))(x, y, z)));
}

void add_likelihood_loss_rows(Rows& rows) {
  const Input counts = values({2, 3}, {0, 1, 2, 5, 0, 30}).constant();
  rows.add("poisson_nll_loss", {sample({kN, kM}), positive({kN, kM})},
           AS_FUNCTION(poisson_nll_loss, y, true, false, 1e-8, at::Reduction::Mean))
      .only("i64, f32, f64");
  rows.add("poisson_nll_loss/full", {sample({3}), values({3}, {0.5, 1.5, 7})},
           AS_FUNCTION(poisson_nll_loss, y, true, true, 0, kSumOfLosses))
      .only("f64");
  rows.add("PoissonNLLLoss", {positive({2, 3}), counts},
           CALL(nn::PoissonNLLLoss(
               nn::PoissonNLLLossOptions().log_input(false).full(true).eps(0.1).reduction(
                   torch::kNone))(x, y)))
      .only("f64");

  const Input pixels = indices_below(3, {kN, 2, 2});
  rows.add("nll_loss2d", {sample({kN, 3, 2, 2}), pixels, positive({3}).constant().optional()},
           AS_FUNCTION(nll_loss2d, y, z, kSumOfLosses, 1))
      .only(kFloats);
  rows.add("nll_loss2d/matrix", {sample({2, 3}), indices({2}, {0, 1})}, AS_FUNCTION(nll_loss2d, y))
      .only("f32");
}

// libtorch's gradient is right only behind a log_softmax, so each call has one.
void add_ctc_loss_rows(Rows& rows) {
  const Input scores = sample({5, 3, 3});
  const Input padded = indices({3, 3}, {1, 1, 2, 2, 1, -7, 99, 0, 0});
  const Input frames = indices({3}, {5, 3, 4});
  const Input lengths = indices({3}, {3, 2, 0});
  const Input too_few_frames = indices({3}, {3, 2, 0});
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    return rows.add(name, inputs, call).only("f64");
  };
  const Call mean = CALL(torch::ctc_loss(x.log_softmax(-1), y, z, w));
  const Call each = CALL(torch::ctc_loss(x.log_softmax(-1), y, z, w, 0, kEachLoss));
  add("ctc_loss", {scores, padded, frames, lengths}, mean).only(kFloats);
  add("ctc_loss/concatenated",
      {scores, indices({5}, {2, 2, 1, 1, 2}), frames, indices({3}, {2, 0, 3})}, each);
  // Listed lengths are copied to a GPU at each call.
  add("ctc_loss/listed_lengths", {scores, padded},
      CALL(torch::ctc_loss(x.log_softmax(-1), y.to(torch::kInt32), Shape{4, 5, 1}, Shape{3, 1, 0},
                           0, kSumOfLosses)))
      .no_replay();
  add("ctc_loss/unbatched",
      {sample({4, 3}), indices({2}, {2, 1}), indices({}, {4}), indices({}, {2})}, each);
  add("ctc_loss/no_labels",
      {sample({2, 1, 3}), indices({0}, {}), indices({1}, {2}), indices({1}, {0})}, mean);
  add("ctc_loss/impossible", {scores, padded, too_few_frames, lengths}, each)
      .not_smooth()
      .differs("f64 grad", "an impossible target has a gradient of 0, where libtorch's is NaN");
  add("ctc_loss/zero_infinity", {scores, padded, too_few_frames, lengths},
      CALL(F::ctc_loss(x.log_softmax(-1), y, z, w, F::CTCLossFuncOptions().zero_infinity(true))));
  add("ctc_loss/input_too_long", {scores, padded, indices({3}, {5, 6, 4}), lengths}, mean);
  add("ctc_loss/target_too_long", {scores, padded, frames, indices({3}, {4, 2, 0})}, mean);
  add("ctc_loss/wrong_total", {scores, indices({4}, {1, 2, 1, 2}), frames, lengths}, mean);
  add("CTCLoss",
      {sample({4, 2, 3}), indices({2, 2}, {0, 0, 1, 0}), indices({2}, {4, 3}),
       indices({2}, {2, 2})},
      CALL(nn::CTCLoss(nn::CTCLossOptions().blank(2).reduction(torch::kNone))(x.log_softmax(-1), y,
                                                                              z, w)));
}

}  // namespace

void add_rare_losses_rows(Rows& rows) {
  add_margin_loss_rows(rows);
  add_likelihood_loss_rows(rows);
  add_ctc_loss_rows(rows);
}

}  // namespace table
