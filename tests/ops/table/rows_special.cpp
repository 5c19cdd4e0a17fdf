#include "tests/ops/table/families.h"

// torch::special::op(x, ...).
#define SPECIAL(op, ...) CALL(torch::special::op(x __VA_OPT__(, ) __VA_ARGS__))

namespace table {
namespace {

constexpr const char* kSpecialReals = "i64, f32, f64";
constexpr const char* kSpecialNumbers = "i64, f32, f64, c128";

Input above_one() { return values({2, 2}, {1.1, 2, 3.5, 40}); }

void add_rare_elementary_rows(Rows& rows) {
  const Input any = sample({kN, kM}), few = sample({3}), small = unit({3});
  rows.add("asinh", {any}, WITH_IN_PLACE(asinh)).only(kSpecialNumbers).edges();
  rows.add("acosh", {above_one()}, WITH_IN_PLACE(acosh)).only(kSpecialReals).edges();
  rows.add("acosh/whole_plane", {sample({3, 4})}, WITH_IN_PLACE(acosh)).only("c128");
  rows.add("exp2", {any}, WITH_IN_PLACE(exp2)).only(kSpecialNumbers).edges(kFloats);
  rows.add("sinc", {any}, WITH_IN_PLACE(sinc)).only(kSpecialNumbers);
  rows.add("sinc/near_zero", {values({3}, {0.01, -0.09, 0.74})}, WITH_METHOD(sinc))
      .only("f64, c128");
  rows.add("deg2rad", {few}, WITH_IN_PLACE(deg2rad)).only("i64, f64, c64");
  rows.add("rad2deg", {few}, WITH_IN_PLACE(rad2deg)).only("i64, f64");
  rows.add("arcsin", {small}, WITH_IN_PLACE(arcsin)).only("f64");
  rows.add("arccos", {small}, WITH_IN_PLACE(arccos)).only("f64");
  rows.add("arctan", {few}, WITH_IN_PLACE(arctan)).only("f64");
  rows.add("arcsinh", {few}, WITH_IN_PLACE(arcsinh)).only("f64");
  rows.add("arccosh", {above_one()}, WITH_IN_PLACE(arccosh)).only("f64");
  rows.add("arctanh", {small}, WITH_IN_PLACE(arctanh)).only("f64");
  rows.add("arctan2", {few, few}, WITH_IN_PLACE(arctan2, y)).only("f64");
  rows.add("hypot", {any, sample({kM})}, WITH_IN_PLACE(hypot, y)).only(kFloats).edges("f32");
  rows.add("polar", {positive({kN, kM}), sample({kM})}, CALL(torch::polar(x, y)))
      .only(kSpecialReals);
  rows.add("ldexp", {few, few}, WITH_IN_PLACE(ldexp, y)).only("f32, f64, c128");
  rows.add("ldexp/whole", {few, indices({3}, {0, 2, 5})}, WITH_IN_PLACE(ldexp, y))
      .only(kSpecialReals);
  rows.add("float_power", {positive({3}), few}, WITH_METHOD(float_power, y)).only("i64, f32, c64");
  rows.add("float_power/in_place", {positive({3}), few}, WITH_IN_PLACE(float_power, y)).only("f64");
  rows.add("float_power/number", {few}, WITH_IN_PLACE(float_power, -2)).only("f64");
  rows.add("float_power/of_number", {few}, CALL(torch::float_power(3, x))).only("i64, f32");
}

void add_rare_piecewise_rows(Rows& rows) {
  const Input any = sample({kN, kM}), few = sample({4});
  rows.add("frac", {any}, WITH_IN_PLACE(frac)).only(kSpecialReals).edges("f32");
  rows.add("copysign", {any, sample({kM})}, WITH_IN_PLACE(copysign, y))
      .only(kSpecialReals)
      .edges("f32");
  rows.add("copysign/number", {few}, WITH_IN_PLACE(copysign, -0.0)).only("i64, f64");
  rows.add("copysign/at_zero", {values({2}, {0, -2})}, WITH_METHOD(copysign, 1))
      .only("f64")
      .not_smooth();
  rows.add("signbit", {any}, WITH_METHOD(signbit)).only("bool, i64, f32, c64").edges(kFloats);
  rows.add("heaviside", {values({4}, {-1, 0, 2, kNan}).constant(), few.constant()},
           WITH_IN_PLACE(heaviside, y))
      .only("bool, i64, f32");
  rows.add("fmax", {few, few}, WITH_METHOD(fmax, y))
      .only("bool, i64, f64")
      .edges("f32")
      .any_zero_sign();
  rows.add("fmin", {few, few}, WITH_METHOD(fmin, y)).only("i64, f64").edges("f32").any_zero_sign();
  rows.add("isposinf", {few}, WITH_METHOD(isposinf)).only("i64, f32, c64").edges("f32");
  rows.add("isneginf", {few}, WITH_METHOD(isneginf)).only("i64, f32").edges("f32");
  rows.add("isreal", {few}, WITH_METHOD(isreal)).only("i64, f32, c64").edges("c64");
}

void add_logarithm_rows(Rows& rows) {
  const Input any = sample({kN, kM}), few = sample({3});
  rows.add("logit", {probability({kN, kM})}, WITH_IN_PLACE(logit)).only(kFloats).edges("f64");
  rows.add("logit/eps", {values({5}, {-1, 0.05, 0.4, 0.95, 2})}, WITH_IN_PLACE(logit, 0.1))
      .only(kFloats);
  rows.add("logaddexp", {any, sample({kM})}, WITH_METHOD(logaddexp, y)).only(kFloats).edges("f32");
  rows.add("logaddexp/equal", {few}, WITH_METHOD(logaddexp, x)).only("f64");
  rows.add("logaddexp2", {few, few}, WITH_METHOD(logaddexp2, y)).only(kFloats);
  rows.add("xlogy", {any, positive({kM})}, WITH_IN_PLACE(xlogy, y))
      .only(kSpecialReals)
      .edges("f32")
      .any_zero_sign();
  rows.add("xlogy/zero", {values({2}, {0, 0}), positive({2})}, WITH_METHOD(xlogy, y)).only("f64");
  rows.add("xlogy/number", {few}, WITH_IN_PLACE(xlogy, 2.5)).only("i64, f64");
  rows.add("xlogy/of_number", {positive({3})}, CALL(torch::xlogy(2, x))).only("i64, f64");
  rows.add("xlog1py", {few, positive({3})}, SPECIAL(xlog1py, y))
      .only(kSpecialReals)
      .edges("f32")
      .any_zero_sign();
  rows.add("xlog1py/numbers", {positive({3})},
           CALL(Tensors{torch::special::xlog1py(x, 2), torch::special::xlog1py(2, x)}))
      .only("f64");
  rows.add("entr", {positive({4})}, SPECIAL(entr)).only(kSpecialReals).edges("f32");
}

void add_special_function_rows(Rows& rows) {
  const Input any = sample({kN, kM}), few = sample({5});
  const Input off_poles = values({6}, {-7.3, -2.6, -0.4, 0.3, 1.46, 25});
  rows.add("erfc", {any}, WITH_IN_PLACE(erfc)).only(kSpecialNumbers).edges(kFloats);
  rows.add("erfinv", {unit({kN, kM})}, WITH_IN_PLACE(erfinv)).only(kFloats).edges(kFloats);
  rows.add("erfcx", {values({5}, {-1.5, 0, 0.7, 3, 30})}, SPECIAL(erfcx))
      .only(kFloats)
      .edges("f32");
  rows.add("ndtr", {few}, SPECIAL(ndtr)).only(kSpecialReals);
  rows.add("ndtri", {probability({5})}, SPECIAL(ndtri)).only(kFloats).edges("f64");
  rows.add("log_ndtr", {values({4}, {-4, -0.5, 0, 2})}, SPECIAL(log_ndtr))
      .only(kFloats)
      .edges("f32");
  rows.add("lgamma", {positive({kN, kM})}, WITH_IN_PLACE(lgamma))
      .only(kSpecialReals)
      .edges(kFloats);
  rows.add("lgamma/negative", {off_poles}, WITH_METHOD(lgamma)).only("f64");
  rows.add("digamma", {off_poles}, WITH_IN_PLACE(digamma)).only(kSpecialReals).edges("f64");
  rows.add("polygamma", {off_poles},
           Forms{CALL(torch::polygamma(2, x)), AS_METHOD(polygamma, 2), AS_METHOD(polygamma_, 2)})
      .only("f64");
  rows.add("polygamma/trigamma", {positive({4})}, CALL(torch::polygamma(1, x))).only("i64, f32");
  rows.add("polygamma/negative_order", {few}, CALL(torch::polygamma(-1, x))).only("f32");
  rows.add("i0", {few}, WITH_IN_PLACE(i0)).only(kSpecialReals);
  rows.add("i1", {few}, SPECIAL(i1)).only(kFloats);
}

void add_second_name_rows(Rows& rows) {
  const Input p = probability({3});
  rows.add("expit", {p}, SPECIAL(expit)).only("f32");
  rows.add("gammaln", {p}, SPECIAL(gammaln)).only("f32");
  rows.add("psi", {p}, SPECIAL(psi)).only("f32");
  rows.add("digamma/special", {p}, SPECIAL(digamma)).only("f32");
  rows.add("erf/special", {p}, SPECIAL(erf)).only("f32");
  rows.add("erfc/special", {p}, SPECIAL(erfc)).only("f32");
  rows.add("erfinv/special", {p}, SPECIAL(erfinv)).only("f32");
  rows.add("exp2/special", {p}, SPECIAL(exp2)).only("f32");
  rows.add("expm1/special", {p}, SPECIAL(expm1)).only("f32");
  rows.add("i0/special", {p}, SPECIAL(i0)).only("f32");
  rows.add("log1p/special", {p}, SPECIAL(log1p)).only("f32");
  rows.add("logit/special", {p}, SPECIAL(logit)).only("f32");
  rows.add("round/special", {p}, SPECIAL(round)).only("f32");
  rows.add("sinc/special", {p}, SPECIAL(sinc)).only("f32");
  rows.add("xlogy/special", {p, p},
           CALL(Tensors{torch::special::xlogy(x, y), torch::special::xlogy(x, 2),
                        torch::special::xlogy(2, y)}))
      .only("f32");
  rows.add("polygamma/special", {p}, CALL(torch::special::polygamma(2, x))).only("f32");
  rows.add("softmax/special", {p}, SPECIAL(softmax, 0, std::nullopt)).only("f32");
  rows.add("log_softmax/special", {p}, SPECIAL(log_softmax, 0, torch::kFloat64)).only("f32");
  rows.add("logsumexp/special", {p}, SPECIAL(logsumexp, {0}, true)).only("f32");
}

}  // namespace

void add_special_rows(Rows& rows) {
  add_rare_elementary_rows(rows);
  add_rare_piecewise_rows(rows);
  add_logarithm_rows(rows);
  add_special_function_rows(rows);
  add_second_name_rows(rows);
}

}  // namespace table

#undef SPECIAL
