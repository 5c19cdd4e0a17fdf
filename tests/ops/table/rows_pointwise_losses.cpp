#include "tests/ops/table/families.h"

namespace table {
namespace {

namespace F = torch::nn::functional;

void add_regression_rows(Rows& rows) {
  const Input any = sample({kN, kM});
  rows.add("mse_loss", {any, any}, NO_METHOD(mse_loss, x, y));
  rows.add("mse_loss/sum", {sample({kL}), sample({kL})},
           AS_FUNCTION(mse_loss, y, at::Reduction::Sum))
      .only(kFloats);
  rows.add("mse_loss/none", {any, any}, AS_FUNCTION(mse_loss, y, at::Reduction::None))
      .only(kFloats)
      .edges(kFloats);
  rows.add("mse_loss/integer_target", {any, any.as(torch::kInt64)}, AS_FUNCTION(mse_loss, y))
      .only("f32");
  rows.add("mse_loss/wrong_shape", {sample({2}), sample({3})}, AS_FUNCTION(mse_loss, y))
      .only("f32");
  rows.add("l1_loss", {any, any}, AS_FUNCTION(l1_loss, y));
  rows.add("l1_loss/none", {any, any}, AS_FUNCTION(l1_loss, y, at::Reduction::None))
      .only(kFloats)
      .edges(kFloats);
  rows.add("smooth_l1_loss", {any, any}, NO_METHOD(smooth_l1_loss, x, y));
  rows.add("smooth_l1_loss/beta", {any, any}, CALL(F::smooth_l1_loss(x, y, torch::kNone, 0.75)))
      .only(kFloats)
      .edges(kFloats);
  rows.add("smooth_l1_loss/zero_beta", {any, any},
           AS_FUNCTION(smooth_l1_loss, y, at::Reduction::Sum, 0))
      .only("f64");
  rows.add("smooth_l1_loss/negative_beta", {any, any},
           AS_FUNCTION(smooth_l1_loss, y, at::Reduction::Sum, -1))
      .only("f32");
  rows.add("huber_loss", {any, any}, NO_METHOD(huber_loss, x, y));
  rows.add("huber_loss/delta", {any, any}, AS_FUNCTION(huber_loss, y, at::Reduction::None, 0.75))
      .only(kFloats)
      .edges(kFloats);
  rows.add("huber_loss/zero_delta", {any, any}, AS_FUNCTION(huber_loss, y, at::Reduction::Sum, 0))
      .only("f32");
}

void add_probability_rows(Rows& rows) {
  const Input any = sample({kN, kM});
  const Input chances = probability({kN, kM});
  const Input weights = positive({kM}).constant().optional();
  rows.add("binary_cross_entropy", {chances, chances}, NO_METHOD(binary_cross_entropy, x, y))
      .only(kInexact);
  rows.add("binary_cross_entropy/weight", {chances, chances, weights},
           AS_FUNCTION(binary_cross_entropy, y, z, at::Reduction::None))
      .only(kFloats);
  rows.add("binary_cross_entropy/ones_in_the_shape",
           {probability({3, 1, 1}), probability({3}).constant()},
           AS_FUNCTION(binary_cross_entropy, y))
      .only("f32");
  rows.add("binary_cross_entropy/strict_shape", {probability({3, 1}), probability({3})},
           CALL(F::binary_cross_entropy(x, y)))
      .only("f32");
  rows.add("binary_cross_entropy/certain",
           {values({5}, {0, 0, 1, 1, 1e-20}), values({5}, {0, 1, 0, 1, 1}).constant()},
           AS_FUNCTION(binary_cross_entropy, y, {}, at::Reduction::None))
      .only("f32")
      .not_smooth()
      .any_zero_sign();
  rows.add("binary_cross_entropy/bad_input", {values({2}, {0.5, kNan}), probability({2})},
           AS_FUNCTION(binary_cross_entropy, y))
      .only(kFloats);
  rows.add("binary_cross_entropy/bad_target", {probability({2}), values({2}, {1, -1})},
           AS_FUNCTION(binary_cross_entropy, y))
      .only(kFloats);

  rows.add("binary_cross_entropy_with_logits", {any, chances},
           NO_METHOD(binary_cross_entropy_with_logits, x, y))
      .only(kFloats);
  rows.add("binary_cross_entropy_with_logits/weights", {any, chances, weights, weights},
           AS_FUNCTION(binary_cross_entropy_with_logits, y, z, w, at::Reduction::None))
      .only(kFloats);
  rows.add("binary_cross_entropy_with_logits/zero", {values({2}, {0, 0}), probability({2})},
           AS_FUNCTION(binary_cross_entropy_with_logits, y))
      .only("f64");

  rows.add("kl_div", {any, chances}, AS_FUNCTION(kl_div, y));
  rows.add("kl_div/log_target", {any, any}, AS_FUNCTION(kl_div, y, at::Reduction::None, true))
      .only(kFloats);
  rows.add("kl_div/batch_mean", {any, chances}, CALL(F::kl_div(x, y, torch::kBatchMean)))
      .only("f64");
}

}  // namespace

void add_pointwise_losses_rows(Rows& rows) {
  add_regression_rows(rows);
  add_probability_rows(rows);
}

}  // namespace table
