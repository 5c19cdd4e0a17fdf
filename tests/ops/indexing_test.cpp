#include <spoolgrad/spoolgrad.h>

#include <limits>
#include <string>
#include <vector>

#include "core/src/launch.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;

Tensor counting(IntArrayRef sizes) {
  return arange(empty(sizes).numel(), kFloat32).view(sizes).clone();
}

Tensor floats(const std::vector<float>& values) { return tensor(values); }

class HostReads : public detail::Observer {
 public:
  void on_launch(const detail::KernelCall& call) override { call.run(); }
  void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
    operations.emplace_back(operation);
  }

  std::vector<std::string> operations;
};

TEST(Index, BasicIndicesGiveAView) {
  const Tensor x = counting({2, 3, 4});
  const Tensor view = x.index({1, None, "...", Slice(1, None, 2)});
  EXPECT_EQ(view.sizes(), IntArrayRef({1, 3, 2}));
  EXPECT_TRUE(view.is_alias_of(x));
  EXPECT_TRUE(x.index({tensor(1)}).is_alias_of(x));
  EXPECT_TRUE(x[tensor(-1)].is_alias_of(x));
  EXPECT_FALSE(x.index({true}).is_alias_of(x));

  const Tensor whole = x.index({Ellipsis});
  EXPECT_TRUE(whole.is_alias_of(x));
  EXPECT_FALSE(whole.is_same(x));
}

TEST(Index, PrintsAsPython) {
  const std::vector<indexing::TensorIndex> indices = {
      None, "...", -1, true, Slice(), Slice(1, -2, 3), tensor({0, 1})};
  EXPECT_EQ(str(ArrayRef<indexing::TensorIndex>(indices)),
            "[None, ..., -1, True, :, 1:-2:3, int64[2]]");
}

TEST(Index, ErrorsCountDimensionsAsTheUserDoes) {
  const Tensor x = counting({2, 3, 4});
  EXPECT_ERROR(x.index({0, None, -4}), "index: index -4", "dimension 1 of size 3");
  EXPECT_ERROR(x.index({0, None, None, Slice(), tensor({0, 4})}), "index: index 4",
               "dimension 2 of size 4");
  EXPECT_ERROR(x.index({0, Ellipsis, ones({3}, kBool)}), "mask [3]", "[4]", "dimension 2");
}

TEST(Index, RefusesBadSubscripts) {
  const Tensor x = counting({2, 3});
  EXPECT_ERROR(x.index({0, Slice(), 0}), "too many indices [0, :, 0]", "[2, 3]");
  EXPECT_ERROR(x.index({Slice(None, None, -1)}), "step", "-1", "flip");
  EXPECT_ERROR(x.index({"1:2"}), "Slice");
  EXPECT_ERROR(x.index({Tensor()}), "undefined", "Slice()");
  EXPECT_ERROR(x.index({zeros({1})}), "int64", "float32");
  EXPECT_ERROR(x.index({tensor({0, 1}), tensor({0, 1, 2})}), "index", "[2]", "[3]");
  EXPECT_ERROR(x[tensor({0, 1})], "operator[]", "0-dim", "x.index({i})");
  EXPECT_ERROR(Tensor().index({0}), "index", "undefined");
  EXPECT_ERROR(x.index_put_({tensor({0})}, zeros({2})), "index_put_", "[2]", "[1, 3]");
  EXPECT_ERROR(x.index_put_({tensor({0})}, zeros({3}, kFloat64)), "float64", "float32");
  EXPECT_ERROR(x.index_put_({0}, zeros({3}, kFloat64), true), "index_put_", "float64");
  EXPECT_ERROR(x.to(kUInt8).index_put_({0}, 300), "index_put_", "300", "uint8");
}

TEST(Index, ExtremeIndicesAreOutOfRange) {
  const Tensor x = counting({2, 3});
  for (const int64_t extreme :
       {std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()}) {
    EXPECT_ERROR(x.index({extreme}), std::to_string(extreme));
    EXPECT_ERROR(x.index({full({1}, extreme)}), std::to_string(extreme));
    EXPECT_ERROR(one_hot(full({1}, extreme)), "one_hot", std::to_string(extreme));
  }
  EXPECT_ERROR(empty({0, 3}).index_select(0, tensor({0})), "index 0", "size 0");
}

TEST(Index, ABadIndexChangesNothing) {
  const Tensor x = counting({4});
  const Tensor bad = tensor({0, 1, 4});
  const int64_t version = x._version();
  const std::string where = "index 4 is out of range for dimension 0 of size 4";
  EXPECT_ERROR(x.index_put_({bad}, 9), "index_put_: " + where);
  EXPECT_ERROR(x.index_add_(0, bad, ones({3})), "index_add_: " + where);
  EXPECT_ERROR(x.scatter_(0, bad, 9), "scatter_: " + where);
  EXPECT_ERROR(x.scatter_add_(0, bad, ones({3})), "scatter_add_: " + where);

  Tensor out = x.slice(0, 1);
  EXPECT_ERROR(index_select_out(out, ones({4}), 0, bad), "index_select: " + where);
  EXPECT_ERROR(gather_out(out, ones({4}), 0, bad), "gather: " + where);
  EXPECT_ERROR(scatter_out(out, ones({3}), 0, bad, 9), "scatter: index 4");
  EXPECT_CLOSE(x, counting({4}));
  EXPECT_EQ(x._version(), version);
}

TEST(Index, OnlySubscriptsCountFromTheEnd) {
  const Tensor x = counting({4});
  EXPECT_CLOSE(x.index({tensor({-1, -4})}), floats({3, 0}));
  EXPECT_ERROR(x.index_select(0, tensor({-1})), "index_select: index -1");
  EXPECT_ERROR(x.gather(0, tensor({-1})), "gather: index -1");
}

TEST(Index, RefusesMismatchedShapes) {
  const Tensor x = counting({2, 3});
  const Tensor index = zeros({3, 1}, kInt64);
  EXPECT_ERROR(x.index_select(0, index), "index_select", "vector", "[3, 1]");
  EXPECT_ERROR(x.index_add(1, tensor({0}), ones({1, 1})), "index_add", "[1, 1]", "[2, 1]");
  EXPECT_ERROR(x.gather(1, index), "gather", "[3, 1]", "[2, 3]", "dimension 0");
  EXPECT_ERROR(x.gather(0, tensor({0})), "gather", "as many dimensions");
  EXPECT_ERROR(x.gather(0, index, true), "sparse_grad");
  EXPECT_ERROR(x.scatter(0, index, x), "scatter", "larger than the source [2, 3]");
  EXPECT_ERROR(x.masked_select(x), "masked_select", "bool", "float32");
  EXPECT_ERROR(one_hot(tensor({3}), 3), "one_hot: index 3", "size 3");
  EXPECT_ERROR(one_hot(tensor({0}), 0), "one_hot", "num_classes");
  EXPECT_ERROR(one_hot(empty({0}, kInt64)), "one_hot", "num_classes");
}

TEST(Index, ZeroDimAndEmptyArguments) {
  const Tensor five = full({}, 5.0);
  EXPECT_CLOSE(five.index_select(0, tensor({0})), five);
  EXPECT_CLOSE(five.gather(0, tensor({0, 0})), floats({5, 5}));
  EXPECT_CLOSE(five.scatter(0, tensor({0}), floats({7, 8})), full({}, 7.0));
  EXPECT_CLOSE(five.index_add(0, tensor({0}), five), full({}, 10.0));
  EXPECT_CLOSE(floats({1, 2}).scatter(0, tensor(1), floats({7, 8})), floats({1, 7}));
  EXPECT_EQ(five.nonzero().sizes(), IntArrayRef({1, 0}));
  EXPECT_CLOSE(where(five).at(0), tensor({0}));

  const Tensor x = counting({2, 3});
  EXPECT_CLOSE(x.gather(0, empty({0})), empty({0}));
  EXPECT_CLOSE(x.scatter_add(1, empty({0}, kInt64), x), x);
  EXPECT_EQ(empty({2, 0}).nonzero().sizes(), IntArrayRef({0, 2}));
}

TEST(IndexPut, AMaskAndANumberNeedNoCount) {
  const Tensor x = counting({2, 3}) - 2;
  const Tensor positive = x > 0;
  const Tensor columns = tensor({true, false, false});
  {
    const HostReads reads;
    x.index_put_({positive}, 0);
    x.index_put_({Slice(), columns}, 7);
    EXPECT_EQ(reads.operations, std::vector<std::string>{});
    x.index({positive});
    EXPECT_EQ(reads.operations, std::vector<std::string>{"index"});
  }
  EXPECT_CLOSE(x.flatten(), floats({7, -1, 0, 7, 0, 0}));
}

TEST(IndexPut, OnlyTheLastValueGetsTheGradient) {
  const Tensor index = tensor({1, 0, 1});
  const Tensor weights = floats({2, 3, 5});
  for (const bool scatters : {false, true}) {
    const Tensor x = ones({3}).requires_grad_();
    const Tensor values = floats({10, 20, 30}).requires_grad_();
    const Tensor y = scatters ? x.scatter(0, index, values) : x.index_put({index}, values);
    EXPECT_CLOSE(y.detach(), floats({20, 30, 1}));
    y.backward(weights);
    EXPECT_CLOSE(x.grad(), floats({0, 0, 5}));
    EXPECT_CLOSE(values.grad(), floats({0, 2, 3}));
  }
}

TEST(IndexPut, ALargerSourceGetsZeroGradientOutsideTheIndex) {
  const Tensor source = counting({2, 2}).requires_grad_();
  zeros({2, 3}).scatter_add(1, tensor({{2}, {0}}), source).backward(counting({2, 3}));
  EXPECT_CLOSE(source.grad().flatten(), floats({2, 0, 3, 0}));
}

TEST(IndexPut, WritesThroughAViewOfAView) {
  const Tensor x = counting({3, 3}).requires_grad_();
  const Tensor values = floats({1, 2}).requires_grad_();
  const Tensor y = x * 1;
  const Tensor earlier = y[2];
  y.t()[1].index_put_({tensor({2, 0})}, values);
  y.slice(0, 1)[1].index_add_(0, tensor({1, 1}), values, 10);
  EXPECT_CLOSE(earlier.detach(), floats({6, 31, 8}));

  earlier.backward(floats({2, 3, 5}));
  EXPECT_CLOSE(x.grad().flatten(), floats({0, 0, 0, 0, 0, 0, 2, 0, 5}));
  EXPECT_CLOSE(values.grad(), floats({33, 30}));
}

TEST(IndexPut, RefusesALeafAndAnExpandedTensor) {
  const Tensor leaf = ones({3}).requires_grad_();
  EXPECT_ERROR(leaf.index_put_({0}, 2), "index_put_", "leaf");
  EXPECT_ERROR(leaf.index_put_({leaf > 0}, 2), "index_put_", "leaf");
  EXPECT_ERROR(leaf.scatter_(0, tensor({0}), 2), "scatter_", "leaf");
  EXPECT_ERROR(ones({1}).expand({3}).index_put_({tensor({0})}, 2), "index_put_");
}

TEST(IndexPut, TheSourceMayBeTheDestination) {
  const Tensor order = tensor({1, 2, 0});
  const Tensor x = floats({1, 2, 3}).requires_grad_();
  const Tensor y = x * 1;
  y.index_put_({order}, y);
  EXPECT_CLOSE(y.detach(), floats({3, 1, 2}));
  y.scatter_add_(0, order, y);
  EXPECT_CLOSE(y.detach(), floats({5, 4, 3}));
  y.backward(floats({1, 10, 100}));
  EXPECT_CLOSE(x.grad(), floats({110, 101, 11}));

  Tensor z = floats({1, 2, 3});
  EXPECT_CLOSE(index_select_out(z, z, 0, order), floats({2, 3, 1}));
  EXPECT_CLOSE(z.index_put_({Slice(1)}, z.slice(0, 0, 2)), floats({2, 2, 3}));
  EXPECT_CLOSE(scatter_add_out(z, ones({3}), 0, order, z), floats({4, 3, 3}));
}

TEST(IndexPut, TheIndexMayBeTheDestination) {
  Tensor x = tensor({1, 2, 0});
  EXPECT_CLOSE(x.scatter_(0, x, tensor({70, 80, 90})), tensor({90, 70, 80}));
  x = tensor({1, 2, 0});
  EXPECT_CLOSE(gather_out(x, x, 0, x), tensor({2, 0, 1}));
  const Tensor mask = tensor({{false, true}, {true, true}});
  EXPECT_FALSE(mask.index_put_({mask.t()}, false).any().item<bool>());
}

TEST(IndexPut, BackwardNoticesAChangedIndex) {
  const Tensor index = tensor({0, 1});
  const Tensor y = ones({3}).requires_grad_().index_select(0, index).sum();
  index.fill_(2);
  EXPECT_ERROR(y.backward(), "index_select", "fill_");
}

TEST(IndexPut, AddsInEveryDtype) {
  const Tensor twice = tensor({0, 0});
  for (const ScalarType dtype : {kBool, kUInt8, kInt8, kInt16, kInt32, kInt64, kFloat16, kBFloat16,
                                 kFloat32, kFloat64, kComplexFloat, kComplexDouble}) {
    EXPECT_SAME_BITS(zeros({2}, dtype).index_add(0, twice, tensor({1, 2}).to(dtype)),
                     tensor({3, 0}).to(dtype));
  }
  const Tensor largest = full({2}, std::numeric_limits<int64_t>::max());
  EXPECT_CLOSE(zeros({1}, kInt64).scatter_add(0, twice, largest), tensor({-2}));
}

TEST(IndexPut, RepeatsArriveInOrderAtAnyThreadCount) {
  manual_seed(3);
  const Tensor index = randint(0, 5, {40}, kInt64);
  const Tensor source = randn({40, 1100});
  const Tensor sums = zeros({5, 1100});
  const Tensor lasts = zeros({5, 1100});
  for (int64_t i = 0; i < 40; ++i) {
    sums[index[i]].add_(source[i]);
    lasts[index[i]] = source[i];
  }

  const Tensor spread = index.unsqueeze(1).expand_as(source).contiguous();
  for (const int count : {1, 2, 3, 7}) {
    const test::Threads threads(count);
    EXPECT_SAME_BITS(zeros({5, 1100}).index_add(0, index, source), sums);
    EXPECT_SAME_BITS(zeros({1100, 5}).index_add(1, index, source.t()).t(), sums);
    EXPECT_SAME_BITS(zeros({5, 1100}).scatter_add(0, spread, source), sums);
    EXPECT_SAME_BITS(zeros({5, 1100}).index_put({index}, source), lasts);
    EXPECT_SAME_BITS(zeros({1100, 5}).scatter(1, spread.t(), source.t()).t(), lasts);
  }
}

TEST(IndexAdd, NarrowRowsKeepTheirOrderAtAnyThreadCount) {
  manual_seed(0);
  const Tensor index = randint(-9, 9, {700}, kInt64);
  for (const int64_t width : {3, 8, 16, 21, 128, 129}) {
    const Tensor source = randn({700, width});
    const Tensor sums = zeros({9, width});
    const Tensor lasts = zeros({9, width});
    for (int64_t i = 0; i < 700; ++i) {
      sums[index[i]].add_(source[i]);
      lasts[index[i]] = source[i];
    }
    for (const int count : {1, 2, 7}) {
      const test::Threads threads(count);
      EXPECT_SAME_BITS(zeros({9, width}).index_put({index}, source, true), sums);
      EXPECT_SAME_BITS(zeros({width, 9}).t().index_put_({index}, source, true), sums);
      EXPECT_SAME_BITS(zeros({9, width}).index_put({index}, source), lasts);
      EXPECT_SAME_BITS(sums.index({index})[699], sums[index[699]]);
    }
  }
}

TEST(Nonzero, ListsALargeStridedTensorInRowMajorOrder) {
  const Tensor numbers = arange(7 * 33 * 65).view({7, 33, 65});
  const Tensor mask = (numbers.remainder(11) == 3).numpy_T().contiguous().numpy_T();
  const std::vector<Tensor> at = where(mask);
  EXPECT_CLOSE((at[0] * 33 + at[1]) * 65 + at[2], arange(3, numbers.numel(), 11));
  EXPECT_CLOSE(numbers.masked_select(mask), arange(3, numbers.numel(), 11));
}

TEST(Nonzero, CountsNanButNotNegativeZero) {
  const Tensor x = floats({-0.0F, std::numeric_limits<float>::quiet_NaN(), 0, 1e-40F});
  EXPECT_CLOSE(x.nonzero(), tensor({{1}, {3}}));
}

}  // namespace
}  // namespace spoolgrad
