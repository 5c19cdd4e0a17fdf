#include "tests/ops/table/families.h"

// The loss of scores x and targets y, with a chain of options such as `weight(z).ignore_index(1)`.
#define CROSS_ENTROPY(chain) CALL(F::cross_entropy(x, y, F::CrossEntropyFuncOptions().chain))

namespace table {
namespace {

namespace F = torch::nn::functional;

// libtorch has no gradient for the weights of the classes.
Input class_weights() { return positive({kM}).constant().optional(); }

void add_nll_rows(Rows& rows) {
  const Input scores = sample({kN, kM});
  const Input labels = indices_below(kM, {kN});
  const Input weights = class_weights();
  rows.add("nll_loss", {scores, labels}, AS_FUNCTION(nll_loss, y));
  rows.add("nll_loss/weight", {scores, labels, weights}, AS_FUNCTION(nll_loss, y, z)).only(kFloats);
  rows.add("nll_loss/sum", {scores, labels, weights},
           AS_FUNCTION(nll_loss, y, z, at::Reduction::Sum))
      .only("f64");
  rows.add("nll_loss/none", {scores, labels, weights},
           AS_FUNCTION(nll_loss, y, z, at::Reduction::None))
      .only("f64");
  rows.add("nll_loss/ignore_index", {sample({4, 3}), indices({4}, {1, 0, 1, 2})},
           AS_FUNCTION(nll_loss, y, {}, at::Reduction::Mean, 1))
      .only("f64");
  rows.add("nll_loss/out", {sample({2, 3}), indices({2}, {2, 0})}, NO_METHOD(nll_loss, x, y))
      .only("f64");
  rows.add("nll_loss_nd", {sample({kN, kM, 2}), indices_below(kM, {kN, 2}), weights},
           AS_FUNCTION(nll_loss_nd, y, z))
      .only(kFloats);
  rows.add("nll_loss/one_sample", {sample({kM}), indices_below(kM, {})}, AS_FUNCTION(nll_loss, y))
      .only("f64");
  rows.add("nll_loss/ignores_other_classes", {values({1, 3}, {-kInf, -1, kNan}), indices({1}, {1})},
           AS_FUNCTION(nll_loss, y))
      .only(kFloats);
  rows.add("nll_loss/label_out_of_range", {sample({2, 3}), indices({2}, {0, 3})},
           AS_FUNCTION(nll_loss, y))
      .only("f32");
}

void add_label_rows(Rows& rows) {
  const Input scores = sample({kN, kM});
  const Input labels = indices_below(kM, {kN});
  const Input weights = class_weights();
  const Input four = sample({4, 3});
  const Input padded = indices({4}, {2, -100, 0, 2});
  const Input images = sample({kN, kM, 2, 3});
  const Input pixels = indices_below(kM, {kN, 2, 3});
  rows.add("cross_entropy", {scores, labels}, CALL(F::cross_entropy(x, y)));
  rows.add("cross_entropy_loss", {scores, labels, weights},
           AS_FUNCTION(cross_entropy_loss, y, z, at::Reduction::Sum, 0, 0.1))
      .only("f64")
      .differs("m=0", "ignored labels add up to 0, even with no classes to smooth over");
  rows.add("cross_entropy/sum", {scores, labels}, CROSS_ENTROPY(reduction(torch::kSum)))
      .only(kFloats);
  rows.add("cross_entropy/none", {scores, labels}, CROSS_ENTROPY(reduction(torch::kNone)))
      .only(kFloats);
  rows.add("cross_entropy/weight", {scores, labels, weights}, CROSS_ENTROPY(weight(z)))
      .only(kFloats);
  rows.add("cross_entropy/smoothing", {scores, labels}, CROSS_ENTROPY(label_smoothing(0.1)))
      .only(kFloats);
  rows.add("cross_entropy/padding", {four, padded}, CALL(F::cross_entropy(x, y))).only(kFloats);
  rows.add("cross_entropy/padding_none", {four, padded},
           CROSS_ENTROPY(label_smoothing(0.2).reduction(torch::kNone)))
      .only("f64");
  rows.add("cross_entropy/all_ignored", {sample({2, 3}), indices({2}, {1, 1})},
           CROSS_ENTROPY(ignore_index(1)))
      .only("f64")
      .not_smooth();
  rows.add("cross_entropy/every_option", {sample({kK, kM}), indices_below(kM, {kK}), weights},
           CROSS_ENTROPY(weight(z).ignore_index(1).label_smoothing(0.3)))
      .only(kFloats);
  rows.add("cross_entropy/one_sample", {sample({kM}), indices_below(kM, {})},
           CROSS_ENTROPY(reduction(torch::kNone)))
      .only("f64");
  rows.add("cross_entropy/sequence", {sample({kN, kM, 2}), indices_below(kM, {kN, 2})},
           CALL(F::cross_entropy(x, y)))
      .only(kFloats);
  rows.add("cross_entropy/images", {images, pixels, weights},
           CROSS_ENTROPY(weight(z).ignore_index(0).label_smoothing(0.1)))
      .only(kFloats);
  rows.add("cross_entropy/images_none", {images, pixels}, CROSS_ENTROPY(reduction(torch::kNone)))
      .only("f64");
  rows.add("cross_entropy/long_batch", {sample({kL, 2}), indices_below(2, {kL})},
           CALL(F::cross_entropy(x, y)))
      .only(kFloats);
  rows.add("cross_entropy/far_apart",
           {values({2, 3}, {1000, -1000, 0, 1, -kInf, 2}), indices({2}, {1, 2})},
           CALL(F::cross_entropy(x, y)))
      .only(kFloats)
      .not_smooth();
}

void add_class_probability_rows(Rows& rows) {
  const Input scores = sample({kN, kM});
  const Input targets = probability({kN, kM});
  rows.add("cross_entropy/probabilities", {scores, targets}, CALL(F::cross_entropy(x, y)))
      .only(kFloats);
  rows.add("cross_entropy/probabilities_none", {scores, targets},
           CROSS_ENTROPY(reduction(torch::kNone)))
      .only("f64");
  rows.add("cross_entropy/probabilities_weighted", {scores, targets, class_weights()},
           CROSS_ENTROPY(weight(z).label_smoothing(0.2)))
      .only(kFloats);
  rows.add("cross_entropy/probabilities_sequence",
           {sample({kN, kM, 2}), probability({kN, kM, 2}), class_weights()},
           CROSS_ENTROPY(weight(z)))
      .only("f64");
  rows.add("cross_entropy/probabilities_one_sample", {sample({kM}), probability({kM})},
           CROSS_ENTROPY(reduction(torch::kSum)))
      .only("f64");
}

void add_bad_loss_rows(Rows& rows) {
  const Input scores = sample({2, 3});
  const Input labels = indices({2}, {0, 2});
  const Call loss = CALL(F::cross_entropy(x, y));
  rows.add("cross_entropy/label_too_large", {scores, indices({2}, {0, 3})}, loss).only("f32");
  rows.add("cross_entropy/negative_label", {scores, indices({2}, {0, -1})}, loss).only("f32");
  rows.add("cross_entropy/wrong_batch", {scores, indices({3}, {0, 1, 2})}, loss).only("f32");
  rows.add("cross_entropy/float_labels", {scores, values({2}, {0, 2})}, loss).only("f32");
  rows.add("cross_entropy/wrong_weight", {scores, labels, positive({2})}, CROSS_ENTROPY(weight(z)))
      .only("f32");
  rows.add("cross_entropy/too_much_smoothing", {scores, labels},
           CROSS_ENTROPY(label_smoothing(1.5)))
      .only("f32");
}

}  // namespace

void add_losses_rows(Rows& rows) {
  add_nll_rows(rows);
  add_label_rows(rows);
  add_class_probability_rows(rows);
  add_bad_loss_rows(rows);
}

}  // namespace table
