#include <spoolgrad/spoolgrad.h>

#include <functional>
#include <vector>

#include "cuda/src/gemm.h"
#include "cuda/src/runtime.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using CudaProduct = test::NeedsGpus<>;

/// Small whole numbers, whose products are exact in any order.
Tensor numbers(IntArrayRef sizes, ScalarType dtype) {
  Tensor real = randint(-4, 5, sizes).to(dtype);
  if (!real.is_complex()) return real;
  return real + randint(-4, 5, sizes).to(dtype) * Scalar(std::complex<double>(0, 1));
}

/// Makes a [2, 3, rows, columns] view of a [6, 6, 40, 40] tensor.
using Layout = std::function<Tensor(const Tensor&, int64_t rows, int64_t columns)>;

Tensor corner(const Tensor& x, int64_t rows, int64_t columns) {
  return x.narrow(0, 0, 2).narrow(1, 0, 3).narrow(2, 1, rows).narrow(3, 1, columns);
}

std::vector<Layout> writable_layouts() {
  using T = const Tensor&;
  const auto dense = [](T x, IntArrayRef sizes) {
    return x.flatten().narrow(0, 1, sizes[0] * sizes[1] * sizes[2] * sizes[3]).view(sizes);
  };
  return {
      [=](T x, int64_t r, int64_t c) {
        return dense(x, {2, 3, r, c});
      },
      [=](T x, int64_t r, int64_t c) {
        return dense(x, {2, 3, c, r}).mT();
      },
      // Evenly spaced matrices that interleave, and attention's heads, which are not evenly spaced.
      [=](T x, int64_t r, int64_t c) {
        return dense(x, {r, 2, 3, c}).permute({1, 2, 0, 3});
      },
      [=](T x, int64_t r, int64_t c) {
        return dense(x, {2, r, 3, c}).transpose(1, 2);
      },
      [=](T x, int64_t r, int64_t c) {
        return dense(x, {r, c, 2, 3}).permute({2, 3, 0, 1});
      },
      corner,
  };
}

std::vector<Layout> readable_layouts() {
  std::vector<Layout> layouts = writable_layouts();
  for (const std::vector<int64_t>& repeated :
       std::vector<std::vector<int64_t>>{{0}, {0, 1}, {2}, {3}, {0, 1, 2}}) {
    layouts.emplace_back([=](const Tensor& x, int64_t rows, int64_t columns) {
      Tensor one = corner(x, rows, columns);
      for (const int64_t dim : repeated) one = one.narrow(dim, 0, 1);
      return one.expand({2, 3, rows, columns});
    });
  }
  // Rows that overlap.
  layouts.emplace_back([](const Tensor& x, int64_t rows, int64_t columns) {
    return x.as_strided({2, 3, rows, columns}, {3, 1, 1, 1});
  });
  return layouts;
}

TEST_F(CudaProduct, EveryPairOfLayoutsGivesTheResultOfTheCpu) {
  const std::vector<Layout> layouts = readable_layouts();
  for (const ScalarType dtype : {kFloat32, kComplexDouble}) {
    const Tensor x = numbers({6, 6, 40, 40}, dtype);
    const Tensor on_gpu = x.to(kCUDA);
    for (const auto& [m, n, k] :
         {std::array{2, 3, 4}, {1, 3, 4}, {2, 1, 4}, {2, 3, 1}, {1, 1, 1}}) {
      for (const Layout& a : layouts) {
        for (const Layout& b : layouts) {
          const Tensor left = a(on_gpu, m, k), right = b(on_gpu, k, n);
          ASSERT_TRUE(matmul(left, right).to(kCPU).equal(matmul(a(x, m, k), b(x, k, n))))
              << left.sizes() << left.strides() << " by " << right.sizes() << right.strides();
        }
      }
    }
  }
}

TEST_F(CudaProduct, EveryLayoutOfTheResultWithSizesThatEndInsideATile) {
  for (const ScalarType dtype : {kFloat64, kComplexFloat, kInt32, kInt64}) {
    const Tensor a = numbers({2, 3, 17, 35}, dtype), b = numbers({3, 19, 35}, dtype).mT();
    for (const Layout& layout : writable_layouts()) {
      Tensor expected = numbers({6, 6, 40, 40}, dtype);
      const Tensor actual = expected.to(kCUDA);
      layout(expected, 17, 19).copy_(matmul(a, b));
      Tensor out = layout(actual, 17, 19);
      matmul_out(out, a.to(kCUDA), b.to(kCUDA));
      EXPECT_TRUE(actual.to(kCPU).equal(expected)) << dtype << out.strides();
    }
  }
}

TEST_F(CudaProduct, GemmWritesInPlaceAtAnyStridesAndScalesWhenTheSumIsEmpty) {
  const Tensor x = numbers({6, 6, 40, 40}, kFloat32);
  const Tensor on_gpu = x.to(kCUDA);
  const auto matrices = [](const Tensor& t) {
    return cuda::Matrices<float>{t.data_ptr<float>(), t.stride(1), t.stride(2), t.stride(0)};
  };
  for (const Layout& layout : writable_layouts()) {
    for (const int64_t k : {0, 4}) {
      for (const float beta : {0.0F, 3.0F}) {
        Tensor expected = x.clone();
        const Tensor actual = on_gpu.clone();
        layout(expected, 2, 5)[1].mul_(beta).add_(bmm(corner(x, 2, k)[0], corner(x, k, 5)[1]), 2);
        const cuda::DeviceScope scope("gemm", on_gpu.device());
        cuda::gemm<float>({2, 5, k, matrices(layout(actual, 2, 5)[1]),
                           matrices(corner(on_gpu, 2, k)[0]).read_only(),
                           matrices(corner(on_gpu, k, 5)[1]).read_only(), 2, beta, 3});
        EXPECT_TRUE(actual.to(kCPU).equal(expected)) << k << " " << beta;
      }
    }
  }
}

TEST_F(CudaProduct, AfterAFailedCheckATensorKeepsItsValues) {
  Tensor kept = ones({2, 2}, kCUDA);
  const Tensor outside = tensor({0, 7}, kInt64).to(kCUDA);
  const Tensor rows = kept.index_select(0, outside);
  kept.addmm_(rows, rows);
  mm_out(kept, rows, rows);
  EXPECT_ERROR(cuda::synchronize(), "index_select", "7");
  EXPECT_SAME_BITS(kept.to(kCPU), ones({2, 2}));
}

TEST_F(CudaProduct, RoundsToTf32OnlyWhenAsked) {
  // Large enough for a real cuBLAS to choose its tensor cores.
  const Tensor fine = full({256, 256}, 1 + 0x1p-12, kCUDA);
  const Tensor identity = eye(256, kCUDA);
  const auto is_exact = [&] { return mm(fine, identity).to(kCPU).equal(fine.to(kCPU)); };
  EXPECT_TRUE(is_exact());
  cuda::set_allow_tf32(true);
  EXPECT_FALSE(is_exact());
  cuda::set_allow_tf32(false);
  EXPECT_TRUE(is_exact());
}

TEST_F(CudaProduct, EachGpuHasItsOwnHandle) {
  const Tensor x = numbers({3, 3}, kFloat32);
  for (DeviceIndex index = 0; index < cuda::device_count(); ++index) {
    const Tensor there = x.to(Device(kCUDA, index));
    EXPECT_TRUE(mm(there, there).to(kCPU).equal(mm(x, x)));
  }
}

TEST_F(CudaProduct, SolvingSaysOnceThatItRunsOnTheCpu) {
  const test::Warnings warnings;
  const Tensor a = eye(2, kCUDA) * 2, b = ones({2}, kCUDA);
  EXPECT_EQ(linalg_solve(a, b).device(), a.device());
  EXPECT_SAME_BITS(linalg_solve(a, b).to(kCPU), full({2}, 0.5));
  ASSERT_EQ(warnings.messages.size(), 1U);
  EXPECT_NE(warnings.messages[0].find("runs on the CPU"), std::string::npos);
}

}  // namespace
}  // namespace spoolgrad
