// A reduction reads its input where it lies, whatever the dtype and the strides.
#include <functional>
#include <vector>

#include "core/src/launch.h"
#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(ReduceInPlace);

/// While one lives, it adds up the bytes of the tensors that are made. No peak is higher.
class AllocatedBytes : public detail::Observer {
 public:
  size_t total() const { return total_; }

  void on_birth(detail::Storage& storage) override { total_ += storage.bytes(); }

 private:
  size_t total_ = 0;
};

using Reducing = std::function<Tensor(const Tensor&)>;

/// Every reduction that takes `dtype`, over `dims`.
std::vector<Reducing> reductions_of(ScalarType dtype, const std::vector<int64_t>& dims) {
  const auto dim = dims.empty() ? std::nullopt : std::optional(dims[0]);
  const IntArrayRef all = dims;
  const bool is_complex = isComplexType(dtype);
  std::vector<Reducing> list = {
      [=](const Tensor& x) { return x.sum(all); },
      [=](const Tensor& x) { return x.mean(all, false, is_complex ? kComplexDouble : kFloat64); },
      [=](const Tensor& x) { return dim ? x.prod(*dim) : x.prod(); },
      [=](const Tensor& x) { return x.logsumexp(all); },
      [=](const Tensor& x) { return x.count_nonzero(dim); },
      [=](const Tensor& x) { return x.any(all); },
      [=](const Tensor& x) { return x.all(all); }};
  if (!is_complex) {
    list.emplace_back([=](const Tensor& x) { return x.sum(all, false, kFloat16); });
    list.emplace_back([=](const Tensor& x) { return x.amax(all); });
    list.emplace_back([=](const Tensor& x) { return x.argmax(dim); });
    list.emplace_back([=](const Tensor& x) { return dim ? std::get<0>(x.min(*dim)) : x.min(); });
  }
  if (isIntegralType(dtype, true)) return list;
  list.emplace_back([=](const Tensor& x) { return x.std(all); });
  for (const double p : {0.0, 1.0, 2.0, 3.0, double{INFINITY}}) {
    list.emplace_back([=](const Tensor& x) { return x.norm(p, all); });
  }
  return list;
}

TEST_P(ReduceInPlace, AnyDtypeAndStridesGiveTheResultOfAWideCopyAndAllocateLittle) {
  manual_seed(1);
  const std::vector<std::vector<int64_t>> dim_sets = {{}, {0}, {2, 0}};
  for (const ScalarType dtype :
       {kBool, kUInt8, kInt16, kFloat16, kBFloat16, kFloat32, kComplexFloat}) {
    // The emulator is slow, and a GPU walks all dtypes alike.
    if (GetParam() && dtype != kUInt8 && dtype != kBFloat16 && dtype != kComplexFloat) continue;
    const Tensor base = randint(0, 3, {700, 2, 10}).to(in(dtype));
    for (const Tensor& x : {base, base.slice(2, 0, 9, 2), base.transpose(1, 2)}) {
      const ScalarType wide = isIntegralType(dtype, true) ? kInt64 : promoteTypes(dtype, kFloat64);
      const Tensor copy = x.cpu().to(wide).contiguous();
      for (const auto& dims : dim_sets) {
        const auto reductions = reductions_of(dtype, dims);
        for (size_t i = 0; i < reductions.size(); ++i) {
          SCOPED_TRACE(str(dtype, " strides ", x.strides(), " dims ", IntArrayRef(dims), " #", i));
          Tensor result;
          {
            const AllocatedBytes allocated;
            result = reductions[i](x);
            // A copy would take 700 bytes for each result, at the very least.
            EXPECT_LE(allocated.total(), 128 * result.numel());
          }
          EXPECT_CLOSE(result.cpu(), reductions[i](copy).to(result.dtype()));
        }
      }
    }
  }
}

// The CPU converts a few rows at a time, along or across the results.
TEST(ReduceInBlocks, LargeShapesAreRightOnAnyThreads) {
  manual_seed(2);
  for (const auto& sizes : {std::vector<int64_t>{70001, 3}, {3, 70001}, {131, 2051}, {2500, 70}}) {
    const Tensor wide = randint(-99, 99, sizes, kFloat64);
    const Tensor narrow = wide.to(kFloat16);
    for (const int dim : {0, 1}) {
      const Tensor spread = narrow.to(kFloat32).var(dim);
      const test::Threads threads(3);
      EXPECT_SAME_BITS(wide.to(kInt8).sum(dim), wide.sum(dim).to(kInt64));
      EXPECT_SAME_BITS(narrow.argmin(dim), wide.argmin(dim));
      EXPECT_SAME_BITS(narrow.to(kFloat32).var(dim), spread);
      const Tensor deviations = wide - wide.mean(dim, true);
      EXPECT_CLOSE(spread, (deviations.square().sum(dim) / (sizes[dim] - 1)).to(kFloat32));
      EXPECT_CLOSE(wide.logsumexp(dim), wide.exp().sum(dim).log());
    }
  }
  const Tensor images = randint(-9, 9, {40, 3, 1999}, kFloat32);
  EXPECT_SAME_BITS(images.sum({0, 2}), images.sum(2).sum(0));
  const Tensor bins = arange(600'000) % 3;
  EXPECT_SAME_BITS(bins.to(kUInt8).bincount(), full({3}, 200'000, kInt64));
}

}  // namespace
}  // namespace spoolgrad
