#include "tests/ops/table/families.h"

// The rows that softmax and log_softmax share.
#define SOFTMAX(op)                                                                           \
  rows.add(#op, {sample({kN, kM})}, WITH_OUT(op, -1));                                        \
  rows.add(#op "/first", {sample({kN, kM})}, WITH_OUT(op, 0)).only(kFloats);                  \
  rows.add(#op "/middle", {sample({kN, kM, kK})}, WITH_OUT(op, 1)).only(kFloats);             \
  rows.add(#op "/long", {sample({kL})}, WITH_METHOD(op, 0)).only(kFloats);                    \
  rows.add(#op "/one_class", {sample({3, 1})}, WITH_METHOD(op, 1)).only("f64");               \
  rows.add(#op "/dtype", {sample({3, 4})}, WITH_METHOD(op, 1, torch::kFloat64)).only(kReals); \
  rows.add(#op "/far_apart", {values({2, 3}, {1000, 999, -1000, -800, -801, -802})},          \
           WITH_METHOD(op, 1))                                                                \
      .only(kFloats);                                                                         \
  rows.add(#op "/masked", {values({3}, {0, -kInf, 1})}, WITH_METHOD(op, 0))                   \
      .only(kFloats)                                                                          \
      .not_smooth();                                                                          \
  rows.add(#op "/undefined_rows", {values({4, 2}, {-kInf, -kInf, kInf, 1, kNan, 1, 1, 2})},   \
           WITH_METHOD(op, 1))                                                                \
      .only("f32");                                                                           \
  rows.add(#op "/bad_dim", {sample({2, 3})}, WITH_METHOD(op, 2)).only("f32")

namespace table {

void add_softmax_rows(Rows& rows) {
  SOFTMAX(softmax);
  SOFTMAX(log_softmax);
}

}  // namespace table
