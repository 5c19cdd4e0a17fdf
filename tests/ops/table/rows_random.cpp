// Every call starts from the same seed, so these rows compare streams with libtorch's.
#include "tests/ops/table/families.h"

namespace table {
namespace {

// A draw and the numbers that follow it, which show how much of the stream it used.
Tensors and_what_follows(const Tensor& draw) { return {draw, torch::rand({2}, draw.device())}; }

void add_factory_rows(Rows& rows) {
  rows.add("rand", {}, FACTORY(rand, {3, 4})).contiguous_only();
  rows.add("rand/long", {}, CALL(and_what_follows(torch::rand({1501}, options)))).only(kInexact);
  // Under 16 numbers, whole blocks of 16, and a last block that overlaps: three algorithms.
  rows.add("randn", {}, FACTORY(randn, {7}));
  rows.add("randn/blocks", {}, CALL(and_what_follows(torch::randn({4, 16}, options))))
      .only(kInexact);
  rows.add("randn/long", {}, CALL(and_what_follows(torch::randn({1501}, options)))).only(kInexact);
  rows.add("randn/saved_value", {},
           CALL(Tensors{torch::randn({3}, options), torch::randn({2}, options)}))
      .only(kFloats);
  rows.add("randint", {}, FACTORY(randint, 2, {3, 4})).contiguous_only();
  rows.add("randint/low", {}, FACTORY(randint, -5, 100, {41})).only("i32, i64, f32");
  rows.add("randint/wide", {}, CALL(and_what_follows(torch::randint(1 << 30, {5}, options))))
      .only("i32, i64, f64");
  rows.add("randint/empty_range", {}, CALL(torch::randint(3, 3, {2}, options))).only("i64");
  rows.add("randperm", {}, FACTORY(randperm, 10)).only("u8, i32, i64, f32, f64");
  rows.add("randperm/long", {}, CALL(and_what_follows(torch::randperm(700, options)))).only("i64");
  rows.add("randperm/default_dtype", {}, CALL(Tensors{torch::randperm(5), torch::randperm(0)}))
      .only("i64");
  rows.add("normal/numbers", {}, CALL(torch::normal(1.5, 0.5, {4, 5}))).only("f32");
  rows.add("manual_seed", {}, CALL((torch::manual_seed(7), torch::rand({3}, options))))
      .only(kFloats)
      .no_replay();
}

// The stream fills memory in order, so these rows hold for contiguous tensors.
void add_tensor_rows(Rows& rows) {
  const Input grid = sample({kN, kM}).constant();
  const Input spread = positive({kN, kM}).constant();
  const Input chances = probability({kN, kM}).constant();
  rows.add("rand_like", {sample({kN, kM})}, CALL(torch::rand_like(x)))
      .no_gradient()
      .contiguous_only();
  rows.add("randn_like", {sample({kN, kM})}, CALL(torch::randn_like(x)))
      .no_gradient()
      .contiguous_only();
  rows.add("randint_like", {sample({kN, kM})}, CALL(torch::randint_like(x, 3, 9)))
      .only("i64, f32")
      .no_gradient()
      .contiguous_only();
  rows.add("rand_like/out", {sample({3})}, NO_METHOD(rand_like, x))
      .only("f64")
      .no_gradient()
      .contiguous_only();
  rows.add("randn_like/out", {sample({3})}, NO_METHOD(randn_like, x))
      .only("f64")
      .no_gradient()
      .contiguous_only();
  rows.add("randint_like/out", {sample({3})}, NO_METHOD(randint_like, x, 9))
      .only("i64")
      .contiguous_only();
  rows.add("uniform", {sample({kN, kM})}, ONLY_IN_PLACE(uniform_)).contiguous_only();
  rows.add("uniform/range", {grid}, ONLY_IN_PLACE(uniform_, -0.3, 2))
      .only(kInexact)
      .contiguous_only();
  rows.add("uniform/reversed_range", {sample({2})}, ONLY_IN_PLACE(uniform_, 2, 1)).only("f32");
  rows.add("normal/in_place", {sample({kN, kM})}, ONLY_IN_PLACE(normal_, 1, 0.5))
      .only(kReals)
      .contiguous_only();
  rows.add("normal/negative_std", {sample({2})}, ONLY_IN_PLACE(normal_, 0, -1)).only("f32");
  rows.add("normal/means", {grid}, CALL(at::normal(x, 0.5))).only(kFloats).contiguous_only();
  rows.add("normal/stds", {spread}, CALL(at::normal(1.0, x))).only(kFloats).contiguous_only();
  rows.add("normal/both", {grid, spread}, CALL(at::normal(x, y))).only(kFloats).contiguous_only();
  rows.add("normal/out", {positive({5}).constant()}, CALL(at::normal(1.0, x)))
      .out(CALL(torch::normal_out(out, 1.0, x)))
      .only("f64")
      .contiguous_only();
  rows.add("random", {grid}, ONLY_IN_PLACE(random_, 2, 9)).only("u8, i64, f32").contiguous_only();
  rows.add("random/whole_dtype", {sample({3}).constant()}, ONLY_IN_PLACE(random_))
      .only(kReals)
      .contiguous_only();
  rows.add("bernoulli", {chances}, WITH_METHOD(bernoulli)).contiguous_only();
  rows.add("bernoulli/like", {sample({7}).constant()}, WITH_OUT(bernoulli, 0.6))
      .only("f64")
      .contiguous_only();
  rows.add("bernoulli/stream", {chances}, CALL(and_what_follows(x.bernoulli())))
      .only(kFloats)
      .contiguous_only();
  rows.add("bernoulli/number", {sample({kN, kM})}, ONLY_IN_PLACE(bernoulli_, 0.3))
      .contiguous_only();
  rows.add("bernoulli/chances", {grid, chances.as(torch::kFloat32)}, ONLY_IN_PLACE(bernoulli_, y))
      .only(kReals)
      .contiguous_only();
  rows.add("bernoulli/above_one", {values({2}, {0.5, 1.5})}, WITH_METHOD(bernoulli)).only("f32");
  rows.add("multinomial", {positive({kK, kM})}, WITH_METHOD(multinomial, 1))
      .only(kFloats)
      .contiguous_only();
  rows.add("multinomial/vector", {positive({9})}, WITH_OUT(multinomial, 1)).contiguous_only();
  // Several samples need not follow libtorch's stream, so here they have one possible outcome.
  rows.add("multinomial/replacement", {values({2, 3}, {0, 2, 0, 0, 0, 1})},
           WITH_METHOD(multinomial, 4, true))
      .only(kFloats);
  rows.add("multinomial/all", {positive({2, 5})}, CALL(std::get<0>(x.multinomial(5).sort(1))))
      .only(kFloats);
  rows.add("multinomial/too_many", {positive({3})}, WITH_METHOD(multinomial, 4)).only("f32");
  rows.add("multinomial/negative", {values({2}, {1, -1})}, WITH_METHOD(multinomial, 1)).only("f32");
}

}  // namespace

void add_random_rows(Rows& rows) {
  add_factory_rows(rows);
  add_tensor_rows(rows);
}

}  // namespace table
