// The layouts, dtypes and sizes of copies and elementwise kernels that the table does not reach.
#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using GpuCopy = test::NeedsGpus<1>;
using GpuMap = test::NeedsGpus<1>;
using Arrange = Tensor (*)(const Tensor&);

constexpr ScalarType kDtypes[] = {kBool,    kUInt8,   kInt8,         kInt16,
                                  kInt32,   kInt64,   kFloat16,      kBFloat16,
                                  kFloat32, kFloat64, kComplexFloat, kComplexDouble};

// Views of a [12, 20] tensor that are all [6, 10].
constexpr Arrange kLayouts[] = {
    [](const Tensor& x) {
      return x.view(-1).narrow(0, 0, 60).view({6, 10});
    },
    [](const Tensor& x) {
      return x.view(-1).narrow(0, 1, 60).view({10, 6}).t();
    },
    [](const Tensor& x) { return x.slice(0, 0, 12, 2).slice(1, 1, 20, 2); }};

TEST_F(GpuCopy, EveryConversionHasTheBitsOfTheCpus) {
  const Tensor reals =
      tensor({0.0, -0.0, 1.0, -1.5, 0.1, 200.0, -70000.0, 1e-7, 3e9, 1e30, 2049.0}, kFloat64);
  const Tensor numbers = complex(reals, reals.flip(0));
  for (const ScalarType from : kDtypes) {
    const Tensor source = numbers.to(from);
    for (const ScalarType to : kDtypes) {
      EXPECT_SAME_BITS(source.cuda().to(to), source.to(to)) << from << " to " << to;
    }
  }
}

TEST_F(GpuCopy, NarrowElementsAreCopiedAndFilledAtAnyOffset) {
  for (const ScalarType dtype : {kUInt8, kBool, kFloat16}) {
    for (const int64_t start : {0, 1, 2, 4}) {
      const auto write = [&](const Tensor& x) {
        x.narrow(0, start, 36).copy_(x.narrow(0, 40 + start, 36));
        x.narrow(0, 80 + start, 36).fill_(1);
        return x;
      };
      const Tensor x = (arange(130) % 7).to(dtype);
      const Tensor on_gpu = x.cuda();
      EXPECT_SAME_BITS(write(on_gpu), write(x)) << dtype << " from " << start;
    }
  }
}

TEST_F(GpuCopy, CrossesInAnyLayoutAndDtype) {
  std::vector<Device> devices = {kCPU, Device("cuda:0")};
  if (cuda::device_count() > 1) devices.emplace_back("cuda:1");
  const Tensor numbers = arange(240.0, kFloat64).view({12, 20});
  const auto copy = [&](Device to, Arrange to_layout, Device from, Arrange from_layout,
                        ScalarType dtype, bool broadcast) {
    Tensor destination = zeros({12, 20}, TensorOptions(to).dtype(dtype));
    const Tensor source = from_layout(numbers.to(from));
    to_layout(destination).copy_(broadcast ? source[1] : source);
    return destination;
  };
  for (const Device to : devices) {
    for (const Device from : devices) {
      for (const Arrange to_layout : kLayouts) {
        for (const Arrange from_layout : kLayouts) {
          for (const auto& [dtype, broadcast] :
               {std::pair(kFloat64, false), {kFloat64, true}, {kInt16, false}}) {
            EXPECT_SAME_BITS(copy(to, to_layout, from, from_layout, dtype, broadcast),
                             copy(kCPU, to_layout, kCPU, from_layout, dtype, broadcast))
                << from << " to " << to;
          }
        }
      }
    }
  }
  EXPECT_EQ(numbers.t().cuda().strides(), numbers.t().strides());
}

TEST_F(GpuCopy, TheSourceMayChangeAsSoonAsItReturns) {
  for (const int64_t count : {4, 4000}) {
    const Tensor source = ones({count});
    const Tensor sent = source.to(kCUDA, kFloat32, /*non_blocking=*/true);
    source.zero_();
    EXPECT_SAME_BITS(sent, ones({count}));
  }
}

TEST_F(GpuCopy, TransposesTileByTile) {
  for (const ScalarType dtype : {kBFloat16, kFloat32, kInt64}) {
    const Tensor x = arange(2 * 33 * 3 * 70, dtype).view({2, 33, 3, 70});
    EXPECT_SAME_BITS(x.cuda().transpose(1, 3).contiguous(), x.transpose(1, 3));
    EXPECT_SAME_BITS(x.cuda().transpose(1, 3).flip(0).contiguous(), x.transpose(1, 3).flip(0));
  }
}

TEST_F(GpuMap, PacksAndSingleElementsAgreeWithTheCpu) {
  const auto compute = [](const Tensor& all, int64_t width, int64_t start) {
    const Tensor x = all.narrow(1, start, width);
    return where(x > all[0].narrow(0, 0, width), x * all.narrow(1, 0, 1), x[1]) + (x > 0);
  };
  for (const ScalarType dtype : {kFloat32, kFloat64, kInt32, kBFloat16, kFloat16}) {
    const Tensor all = (randn({5, 24}) * 9).to(dtype);
    for (const int64_t width : {1, 8, 10, 19}) {
      for (const int64_t start : {0, 1, 2, 4}) {
        EXPECT_SAME_BITS(compute(all.cuda(), width, start), compute(all, width, start))
            << dtype << ", " << width << " from " << start;
      }
    }
  }
}

TEST_F(GpuMap, HalvesAreComputedInFloat32) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor x = randn({37}).to(dtype);
    EXPECT_SAME_BITS(addcmul(x.cuda(), x.cuda(), x.cuda()), addcmul(x, x, x));
  }
}

TEST_F(GpuMap, MoreElementsThanTheGridHasThreads) {
  const Tensor column = arange(1501, kInt32).unsqueeze(1);
  const Tensor row = arange(1499, kInt32) * 2048;
  EXPECT_SAME_BITS(column.cuda() + row.cuda(), column + row);
}

}  // namespace
}  // namespace spoolgrad
