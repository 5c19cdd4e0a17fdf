// As in rows_random.cpp, every call starts from the same seed. Where numbers follow a draw, they
// show how much of the stream it used.
#include "tests/ops/table/families.h"

namespace table {

void add_sampling_rows(Rows& rows) {
  const Input grid = sample({kN, kM}), many = sample({21}).constant();
  rows.add("exponential", {grid}, ONLY_IN_PLACE(exponential_))
      .only("i64, f32, f64")
      .contiguous_only();
  rows.add("exponential/stream", {many},
           CALL(Tensors{x.clone().exponential_(2.5), torch::rand({2}, options)}))
      .only("f32")
      .contiguous_only();
  rows.add("exponential/zero_rate", {many}, ONLY_IN_PLACE(exponential_, 0)).only("f32");
  rows.add("log_normal", {many}, ONLY_IN_PLACE(log_normal_, -1, 0.5))
      .only("i64, f32, f64")
      .contiguous_only();
  rows.add("cauchy", {many}, ONLY_IN_PLACE(cauchy_, 1, 0.5)).only(kFloats).contiguous_only();
  rows.add("geometric", {many}, ONLY_IN_PLACE(geometric_, 0.2))
      .only("bool, u8, i64, f32")
      .contiguous_only();
  rows.add("poisson", {positive({kN, kM})}, CALL(torch::poisson(x)))
      .only("i64, f32, f64")
      .not_smooth()
      .contiguous_only();
  rows.add("poisson/any_rate", {values({8}, {0, 1e-3, 9.9, 10, 37, 999, 2e4, 1e6}).constant()},
           CALL(Tensors{torch::poisson(x.repeat({5})), torch::rand({2}, options)}))
      .only("f64")
      .contiguous_only();
  rows.add("poisson/negative", {values({2}, {1, -1})}, CALL(torch::poisson(x))).only("f32");
  // Finite differences cannot check the gradient of a draw by rejection; sampling_test.cpp does.
  rows.add("_standard_gamma", {values({5}, {0.05, 0.7, 1, 2.5, 30}).constant()},
           CALL(Tensors{torch::_standard_gamma(x.repeat({5})), torch::rand({2}, options)}))
      .only(kFloats)
      .contiguous_only();
}

}  // namespace table
