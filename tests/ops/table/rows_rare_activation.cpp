#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

// torch::op(x, ...) and torch::op_(x, ...).
#define BOTH_FUNCTIONS(op, ...) \
  ::table::Forms { AS_FUNCTION(op, __VA_ARGS__), nullptr, AS_FUNCTION(op##_, __VA_ARGS__), nullptr }
// F::op(x, options), without and with `inplace`.
#define BOTH_FUNCTIONALS(op, chosen) \
  ::table::Forms { CALL(F::op(x, chosen)), nullptr, CALL(F::op(x, chosen.inplace(true))), nullptr }

namespace table {
namespace {

void add_rare_function_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input small = sample({3, 4});
  const Input wide = values({8}, {-90, -7, -2.5, -0.5, 0.7, 2.9, 6.5, 90});
  const Input kinks = values({7}, {-2, -1, -0.5, 0, 0.5, 1, 2});
  rows.add("celu", {grid}, BOTH_FUNCTIONS(celu, 0.5)).only(kFloats);
  rows.add("celu/negative", {small}, BOTH_FUNCTIONS(celu, -2)).only("f64");
  rows.add("celu/zero", {small}, BOTH_FUNCTIONS(celu, 0)).only("f32");
  rows.add("threshold", {grid}, BOTH_FUNCTIONS(threshold, 0.45, 7))
      .only("bool, i64, f32, f64, c64")
      .edges("f32");
  rows.add("threshold/at_limit", {kinks}, BOTH_FUNCTIONS(threshold, 1, -3))
      .only("f64")
      .not_smooth();
  rows.add("threshold/fraction", {kinks}, BOTH_FUNCTIONS(threshold, -1.5, 9))
      .only("i64")
      .differs("i64", "libtorch truncates the threshold, and so replaces -1");
  // 0.3 is no 16-bit float, so it matters whether the limit is rounded before the comparison.
  rows.add("threshold/rounded", {small}, CALL(torch::threshold(torch::full_like(x, 0.3), 0.3, 5)))
      .only("f16, bf16");
  rows.add("hardshrink/rounded", {small}, CALL(torch::hardshrink(torch::full_like(x, 0.3), 0.3)))
      .only("f16, bf16");
  rows.add("hardshrink", {grid}, WITH_METHOD(hardshrink, 0.95))
      .only(kFloats)
      .edges("f32")
      .any_zero_sign();
  rows.add("hardshrink/at_limit", {kinks}, AS_FUNCTION(hardshrink)).only("f64").not_smooth();
  rows.add("softshrink", {grid}, AS_FUNCTION(softshrink, 0.95))
      .only(kFloats)
      .edges("f32")
      .any_zero_sign();
  rows.add("softshrink/at_limit", {kinks}, AS_FUNCTION(softshrink)).only("f64").not_smooth();
  rows.add("softshrink/negative", {small}, AS_FUNCTION(softshrink, -1)).only("f32");
  rows.add("rrelu", {grid}, BOTH_FUNCTIONS(rrelu, 0.1, 0.6, true)).only(kFloats);
  rows.add("rrelu/evaluation", {small}, BOTH_FUNCTIONS(rrelu)).only("f64");
  rows.add("rrelu/at_zero", {kinks}, BOTH_FUNCTIONS(rrelu, 0.1, 0.6, true))
      .only("f64")
      .not_smooth();
  rows.add("rrelu/out_of_order", {small}, BOTH_FUNCTIONS(rrelu, 0.6, 0.1)).only("f32");

  rows.add("hardtanh/in_place", {wide}, BOTH_FUNCTIONS(hardtanh, -3, 2)).only("i64, f64");
  rows.add("relu6/in_place", {wide}, BOTH_FUNCTIONS(relu6)).only("f64");
  rows.add("hardsigmoid/in_place", {wide}, BOTH_FUNCTIONS(hardsigmoid)).only("f32");
  rows.add("hardswish/in_place", {wide}, BOTH_FUNCTIONS(hardswish)).only("f64");
  rows.add("selu/in_place", {small}, BOTH_FUNCTIONS(selu)).only("f64");
  rows.add("mish/in_place", {small}, BOTH_FUNCTIONS(mish)).only("f64");

  rows.add("celu/functional", {small}, BOTH_FUNCTIONALS(celu, F::CELUFuncOptions().alpha(2)))
      .only("f64");
  rows.add("hardtanh/functional", {wide},
           BOTH_FUNCTIONALS(hardtanh, F::HardtanhFuncOptions().max_val(3)))
      .only("f64");
  rows.add("rrelu/functional", {small}, BOTH_FUNCTIONALS(rrelu, F::RReLUFuncOptions().upper(0.9)))
      .only("f64");
  rows.add("threshold/functional", {wide},
           BOTH_FUNCTIONALS(threshold, F::ThresholdFuncOptions(1, 2)))
      .only("f64");
  rows.add("softmin", {grid}, CALL(F::softmin(x, -1))).only("i64, f32, f64");
  rows.add("softmin/dtype", {small},
           CALL(F::softmin(x, F::SoftminFuncOptions(0).dtype(torch::kFloat64))))
      .only("i64, f32");
  rows.add("softsign", {grid}, CALL(F::softsign(x))).only("i64, f32, f64");
  rows.add("tanhshrink", {grid}, CALL(F::tanhshrink(x))).only("i64, f32, f64");
  rows.add("gumbel_softmax", {grid},
           CALL(F::gumbel_softmax(x, F::GumbelSoftmaxFuncOptions().tau(0.7))))
      .only(kFloats)
      .contiguous_only();
  rows.add("gumbel_softmax/hard", {small},
           CALL(F::gumbel_softmax(x, F::GumbelSoftmaxFuncOptions().hard(true).dim(0))))
      .only("f64")
      .contiguous_only()
      .not_smooth();
}

void add_rare_activation_module_rows(Rows& rows) {
  const auto add = [&](const char* name, Call call) {
    rows.add(name, {sample({3, 4})}, call).only("f64");
  };
  add("CELU", CALL(nn::CELU(nn::CELUOptions().alpha(0.5))(x)));
  add("GLU", CALL(nn::GLU()(x)));
  add("GLU/first", CALL(nn::GLU(0)(x.t())));
  add("Hardshrink", CALL(nn::Hardshrink(0.95)(x)));
  add("Hardtanh", CALL(nn::Hardtanh(nn::HardtanhOptions().min_val(-0.55).max_val(1.45))(x)));
  add("LogSigmoid", CALL(nn::LogSigmoid()(x)));
  add("RReLU", CALL(nn::RReLU(nn::RReLUOptions().lower(0.2).upper(0.8))(x)));
  add("Softmax2d", CALL(nn::Softmax2d()(x.reshape({3, 2, 2}))));
  add("Softmax2d/batch", CALL(nn::Softmax2d()(x.reshape({2, 3, 1, 2}))));
  add("Softmax2d/matrix", CALL(nn::Softmax2d()(x)));
  add("Softmin", CALL(nn::Softmin(0)(x)));
  add("Softshrink", CALL(nn::Softshrink(0.95)(x)));
  add("Softsign", CALL(nn::Softsign()(x)));
  add("Tanhshrink", CALL(nn::Tanhshrink()(x)));
  add("Threshold", CALL(nn::Threshold(0.45, -2)(x)));
}

void add_rare_dropout_rows(Rows& rows) {
  const Input small = sample({3, 4});
  const Input volumes = sample({2, 3, 2, 1, 2});
  rows.add("alpha_dropout", {sample({kN, kM})}, BOTH_FUNCTIONS(alpha_dropout, 0.3, true))
      .only(kFloats)
      .contiguous_only();
  rows.add("alpha_dropout/transposed", {small}, CALL(torch::alpha_dropout(x.t(), 0.5, true)))
      .only("f32")
      .contiguous_only();
  rows.add("alpha_dropout/all", {small}, BOTH_FUNCTIONS(alpha_dropout, 1, true)).only("f64");
  rows.add("alpha_dropout/evaluation", {small}, CALL(F::alpha_dropout(x))).only("f32").may_alias();
  rows.add("alpha_dropout/bad_probability", {small}, BOTH_FUNCTIONS(alpha_dropout, -1, true))
      .only("f32");
  rows.add("alpha_dropout/functional", {small},
           BOTH_FUNCTIONALS(alpha_dropout, F::AlphaDropoutFuncOptions().training(true)))
      .only("f64")
      .contiguous_only();
  rows.add("feature_alpha_dropout", {sample({kN, kM, 2})},
           BOTH_FUNCTIONS(feature_alpha_dropout, 0.4, true))
      .only(kFloats);
  rows.add("feature_alpha_dropout/vector", {sample({4})},
           BOTH_FUNCTIONS(feature_alpha_dropout, 0.4, true))
      .only("f32");
  rows.add("feature_alpha_dropout/functional", {small},
           BOTH_FUNCTIONALS(feature_alpha_dropout,
                            F::FeatureAlphaDropoutFuncOptions().training(true)))
      .only("f64");
  rows.add("dropout3d", {volumes}, BOTH_FUNCTIONALS(dropout3d, F::Dropout3dFuncOptions().p(0.4)))
      .only("f64");
  rows.add("dropout3d/unbatched", {sample({5, 2, 1, 2})},
           BOTH_FUNCTIONALS(dropout3d, F::Dropout3dFuncOptions()))
      .only("f64");
  rows.add("Dropout2d/matrix", {sample({4, 3})}, CALL(nn::Dropout2d()(x)))
      .only("f32")
      .differs("f32", "libtorch drops whole rows; Python drops elements, as we do");
  rows.add("Dropout3d", {volumes}, CALL(nn::Dropout3d(0.4)(x))).only("f32");
  rows.add("AlphaDropout", {small}, CALL(nn::AlphaDropout(0.25)(x))).only("f32").contiguous_only();
  rows.add("FeatureAlphaDropout", {volumes}, CALL(nn::FeatureAlphaDropout()(x))).only("f32");
}

void add_bilinear_and_distance_rows(Rows& rows) {
  // Each of the three orders of the products.
  rows.add("bilinear",
           {sample({kN, 2}), sample({kN, 3}), sample({4, 2, 3}), sample({4}).optional()},
           AS_FUNCTION(bilinear, y, z, w))
      .only("i64, f32, f64, c128");
  rows.add("bilinear/wide_second", {sample({2, kN, 2}), sample({2, kN, 3}), sample({2, 2, 3})},
           CALL(F::bilinear(x, y, z)))
      .only("f64");
  rows.add("bilinear/wide_first", {sample({3}), sample({2}), sample({2, 3, 2})},
           AS_FUNCTION(bilinear, y, z))
      .only("f64");
  rows.add("bilinear/misfit", {sample({2, 3}), sample({2, 2}), sample({2, 2, 3})},
           AS_FUNCTION(bilinear, y, z))
      .only("f32");
  rows.add("Bilinear", {sample({3, 4}), nudges(), sample({3, 2})},
           CALL(MODULE(nn::Bilinear(4, 2, 3))(x, z)))
      .only("f64");
  rows.add("Bilinear/no_bias", {sample({4}), nudges(), sample({2})},
           CALL(MODULE(nn::Bilinear(nn::BilinearOptions(4, 2, 3).bias(false)))(x, z)))
      .only("f32");

  const Input points = sample({4, 3});
  const Input others = positive({4, 3});
  // libtorch crashes on no rows.
  rows.add("pdist", {sample({kN, 3})}, AS_FUNCTION(pdist)).only("i64, f32, f64").skip("n=0");
  rows.add("pdist/manhattan", {points}, AS_FUNCTION(pdist, 1)).only("f64");
  rows.add("pdist/cubic", {points}, CALL(F::pdist(x, 3))).only("f64");
  rows.add("pdist/largest", {points}, AS_FUNCTION(pdist, kInf)).only("f32");
  rows.add("pdist/one_row", {sample({1, 3})}, AS_FUNCTION(pdist)).only("f32");
  rows.add("pairwise_distance/functional", {points, others}, CALL(F::pairwise_distance(x, y)))
      .only("f64");
  rows.add("PairwiseDistance", {points, others},
           CALL(nn::PairwiseDistance(nn::PairwiseDistanceOptions().p(3).eps(0.1).keepdim(true))(x,
                                                                                                y)))
      .only("f64");
  rows.add("CosineSimilarity", {points, others},
           CALL(nn::CosineSimilarity(nn::CosineSimilarityOptions().dim(0))(x, y)))
      .only("f64");
}

F::EmbeddingBagFuncOptions bags_at(const Tensor& offsets) {
  return F::EmbeddingBagFuncOptions().offsets(offsets);
}

Tensors all_four(const std::tuple<Tensor, Tensor, Tensor, Tensor>& results) {
  return std::apply([](const auto&... each) { return Tensors{each...}; }, results);
}

void add_embedding_bag_rows(Rows& rows) {
  const Input table = sample({5, 3});
  const Input tokens = indices({9}, {1, 2, 4, 1, 1, 0, 3, 2, 4});
  const Input offsets = indices({5}, {0, 3, 3, 5, 9});
  const auto add = [&](const char* name, Call call) {
    return rows.add(name, {table, tokens, offsets}, call).only("f64");
  };
  add("embedding_bag", CALL(std::get<0>(torch::embedding_bag(x, y, z)))).only("i64, f32, f64");
  add("embedding_bag/max", CALL(all_four(torch::embedding_bag(x, y, z, false, 2)))).only(kFloats);
  add("embedding_bag/mean", CALL(F::embedding_bag(y, x, bags_at(z))));
  add("embedding_bag/int32",
      CALL(F::embedding_bag(y.to(torch::kInt32), x, bags_at(z.to(torch::kInt32)))));
  add("embedding_bag/last_offset",
      CALL(F::embedding_bag(y, x, bags_at(z).include_last_offset(true))));
  add("embedding_bag/padded_mean", CALL(F::embedding_bag(y, x, bags_at(z).padding_idx(1))));
  add("embedding_bag/padded_max",
      CALL(F::embedding_bag(y, x, bags_at(z).padding_idx(-4).mode(torch::kMax))));
  add("embedding_bag/by_frequency",
      CALL(F::embedding_bag(y, x, bags_at(z).scale_grad_by_freq(true))))
      .not_smooth();
  add("embedding_bag/max_norm",
      CALL(F::embedding_bag(y, x.clone(), bags_at(z).max_norm(1.5).norm_type(1))))
      .only("f32")
      .not_smooth();
  add("embedding_bag/late_start", CALL(F::embedding_bag(y, x, bags_at(z.slice(0, 1)))));
  rows.add("embedding_bag/weighted", {table, tokens, offsets, sample({9}).optional()},
           CALL(F::embedding_bag(
               y, x, bags_at(z).mode(torch::kSum).per_sample_weights(w).padding_idx(2))))
      .only(kFloats);
  rows.add("embedding_bag/matrix", {table, indices_below(5, {kN, 4}), sample({kN, 4}).optional()},
           CALL(F::embedding_bag(y, x, bags_at({}).mode(torch::kSum).per_sample_weights(z))))
      .only("f64");
  rows.add("embedding_bag/matrix_max", {sample({20, 2}), indices_below(20, {kN, kK})},
           CALL(F::embedding_bag(y, x, bags_at({}).mode(torch::kMax))))
      .only(kFloats);
  rows.add("EmbeddingBag", {tokens, nudges(), offsets}, CALL(MODULE(nn::EmbeddingBag(5, 3))(x, z)))
      .only(kFloats);
  rows.add("EmbeddingBag/options", {indices_below(5, {3, 4}), nudges()},
           CALL(MODULE(nn::EmbeddingBag(
               nn::EmbeddingBagOptions(5, 3).mode(torch::kMax).padding_idx(-1)))(x)))
      .only("f64");
}

void add_rare_init_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes shape, Call call) {
    rows.add(name, {sample(shape)}, call).only("f32").no_gradient();
  };
  add("init/dirac_1d", {3, 2, 4}, CALL(nn::init::dirac_(x.detach().clone())));
  add("init/dirac_3d", {2, 3, 3, 1, 2}, CALL(nn::init::dirac_(x.detach().clone())));
  add("init/dirac_matrix", {2, 3}, CALL(nn::init::dirac_(x.detach().clone())));
  add("init/sparse", {4, 3}, CALL(nn::init::sparse_(x.new_empty(x.sizes()), 0.3, 2)));
}

}  // namespace

void add_rare_activation_rows(Rows& rows) {
  add_rare_function_rows(rows);
  add_rare_activation_module_rows(rows);
  add_rare_dropout_rows(rows);
  add_bilinear_and_distance_rows(rows);
  add_embedding_bag_rows(rows);
  add_rare_init_rows(rows);
}

}  // namespace table
