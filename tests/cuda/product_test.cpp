#include <spoolgrad/spoolgrad.h>

#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "cuda/src/gemm.h"
#include "cuda/src/gpu.h"
#include "cuda/src/runtime.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using CudaProduct = test::NeedsGpus<>;

/// The size of a GPU decides which products go to cuBLAS. So a test runs as on one that is too
/// small to do any with our own kernel, and as on one that is large enough for all.
class EachWay : public test::NeedsGpus<>, public ::testing::WithParamInterface<int> {
 protected:
  EachWay() { swap_sizes(); }
  ~EachWay() override { swap_sizes(); }

  static bool uses_blas() { return GetParam() == 0; }

 private:
  void swap_sizes() {
    if (!cuda::is_available()) return;
    const cuda::DeviceScope scope("test", kCUDA);
    std::swap(scope.gpu().multiprocessors, multiprocessors_);
  }

  int multiprocessors_ = GetParam();
};
INSTANTIATE_TEST_SUITE_P(CudaProduct, EachWay, ::testing::Values(0, 1 << 20),
                         [](const auto& run) { return run.param == 0 ? "blas" : "tiles"; });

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

TEST_P(EachWay, EveryPairOfLayoutsGivesTheResultOfTheCpu) {
  const std::vector<Layout> layouts = readable_layouts();
  for (const ScalarType dtype : {kBFloat16, kComplexDouble}) {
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

TEST_P(EachWay, EveryLayoutOfTheResultWithSizesThatEndInsideATile) {
  for (const ScalarType dtype : {kFloat16, kFloat32, kFloat64, kComplexFloat, kInt32, kInt64}) {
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

TEST_P(EachWay, GemmWritesInPlaceAtAnyStridesAndAddsWhenTheSumIsEmpty) {
  const Tensor x = numbers({6, 6, 40, 40}, kFloat32);
  const Tensor on_gpu = x.to(kCUDA);
  const auto matrices = [](const Tensor& t) {
    return cuda::Matrices(t.data_ptr<float>(), t.stride(1), t.stride(2), t.stride(0));
  };
  for (const Layout& layout : writable_layouts()) {
    for (const int64_t k : {0, 4}) {
      for (const int beta : {0, 1}) {
        Tensor expected = x.clone();
        const Tensor actual = on_gpu.clone();
        layout(expected, 2, 5)[1].mul_(beta).add_(bmm(corner(x, 2, k)[0], corner(x, k, 5)[1]), 2);
        const cuda::DeviceScope scope("gemm", on_gpu.device());
        const cuda::Matrices out = matrices(layout(actual, 2, 5)[1]);
        cuda::gemm({2, 5, k, 3, out, matrices(corner(on_gpu, 2, k)[0]),
                    matrices(corner(on_gpu, k, 5)[1]), beta == 1 ? out : cuda::Matrices(), 2});
        EXPECT_TRUE(actual.to(kCPU).equal(expected)) << k << " " << beta;
      }
    }
  }
}

TEST_P(EachWay, AfterAFailedCheckATensorKeepsItsValues) {
  Tensor kept = ones({2, 2}, kCUDA);
  const Tensor outside = tensor({0, 7}, kInt64).to(kCUDA);
  const Tensor rows = kept.index_select(0, outside);
  kept.addmm_(rows, rows);
  mm_out(kept, rows, rows);
  EXPECT_ERROR(cuda::synchronize(), "index_select", "7");
  EXPECT_SAME_BITS(kept.to(kCPU), ones({2, 2}));
}

TEST_P(EachWay, ALinearLayerAndItsGradientsWithAnyAddend) {
  for (const ScalarType dtype : {kBFloat16, kFloat16, kFloat32, kFloat64, kComplexFloat}) {
    for (const std::vector<int64_t>& addend : {std::vector<int64_t>{24}, {1}, {9, 1}, {2, 9, 24}}) {
      for (const int64_t shift : {0, 1}) {
        const Tensor given[] = {numbers({2, 9, 70}, dtype), numbers({24, 70}, dtype),
                                numbers({2 * 9 * 24 + 1}, dtype), numbers({2, 9, 24}, dtype)};
        const auto results = [&](Device device) {
          const Tensor x = given[0].to(device).detach().requires_grad_();
          const Tensor w = given[1].to(device).detach().requires_grad_();
          const Tensor b = given[2]
                               .to(device)
                               .narrow(0, shift, zeros(addend).numel())
                               .view(addend)
                               .detach()
                               .requires_grad_();
          const Tensor y = linear(x, w, b);
          autograd::variable_list all = autograd::grad({y}, {x, w, b}, {given[3].to(device)});
          all.push_back(y);
          return all;
        };
        const auto found = results(kCUDA), expected = results(kCPU);
        for (size_t i = 0; i < found.size(); ++i) {
          EXPECT_TRUE(found[i].cpu().equal(expected[i]))
              << dtype << IntArrayRef(addend) << shift << i;
        }
      }
    }
  }
}

TEST_P(EachWay, GradientsAddUpWhateverTheyShare) {
  const std::function<Tensor(const Tensor&)> models[] = {
      [](const Tensor& x) { return linear(linear(x, x, x[0]), x, x[1]) + x; },
      [](const Tensor& x) { return linear(x, x) * x.t() + x.mm(x); },
      [](const Tensor& x) {
        const Tensor w = x.narrow(0, 0, 2), h = x.narrow(0, 1, 3) * 2, b = x[3].narrow(0, 0, 2);
        return linear(h, w, b).sum() + linear(h, w, b).square().sum() + x.sum();
      }};
  const Tensor given = numbers({4, 4}, kFloat32);
  for (const auto& model : models) {
    const auto gradient = [&](Device device) {
      const Tensor x = given.to(device).detach().requires_grad_();
      return autograd::grad({model(x).sum()}, {x})[0].cpu();
    };
    EXPECT_TRUE(gradient(kCUDA).equal(gradient(kCPU)));
  }
}

TEST_P(EachWay, SumsOf16BitsAreFloat32) {
  // In 16 bits, any part of this sum that begins with a large term would lose the ones after it.
  for (const ScalarType dtype : {kBFloat16, kFloat16}) {
    const Tensor terms = zeros({8, 8192}, dtype);
    terms.slice(1, 0, 4096, 64).fill_(512);
    terms.slice(1, 1, 4096, 64).fill_(0.125);
    terms.slice(1, 4096, 8192, 64).fill_(-512);
    EXPECT_SAME_BITS(terms.cuda().mm(ones({8192, 8}, dtype).cuda()), full({8, 8}, 8, dtype));
  }
}

TEST_F(CudaProduct, ABatchMayBeLongerThanAGridIsHigh) {
  const Tensor a = numbers({70000, 2, 3}, kFloat32), b = numbers({70000, 3, 2}, kFloat32);
  EXPECT_TRUE(bmm(a.cuda(), b.cuda()).cpu().equal(bmm(a, b)));
}

TEST_P(EachWay, MayBeTheFirstWorkOfAThread) {
  const Tensor x = numbers({40, 40}, kFloat32), on_gpu = x.cuda();
  mm(on_gpu, on_gpu);  // leaves a free block, so the thread has nothing to allocate
  Tensor product;
  std::thread([&] { product = mm(on_gpu, on_gpu); }).join();
  EXPECT_TRUE(product.cpu().equal(mm(x, x)));
}

#ifdef CUDA_EMULATOR
TEST_P(EachWay, ALinearLayerIsOneLaunchAndNothingIsWidened) {
  for (const ScalarType dtype : {kFloat32, kBFloat16}) {
    const Tensor x = ones({5, 8}, dtype).cuda().requires_grad_();
    const Tensor w = ones({4, 8}, dtype).cuda().requires_grad_();
    const Tensor b = ones({4}, dtype).cuda().requires_grad_();
    Tensor y;
    EXPECT_EQ(test::launches_of([&] { y = linear(x, w, b); }), 1);
    EXPECT_EQ(test::launches_of([&] { autograd::grad({y}, {x, w, b}, {y}); }), uses_blas() ? 3 : 1);
  }
}

TEST_F(CudaProduct, AGpuThatIsOlderThanBFloat16MultipliesItAllTheSame) {
  const Tensor x = numbers({81, 83}, kBFloat16), on_gpu = x.cuda();
  const int generation = cuda_emulator::set_generation(7);
  Tensor y;
  EXPECT_EQ(test::counted(&cuda_emulator::Counts::blas_calls,
                          [&] { y = linear(on_gpu, on_gpu, on_gpu.t()[0].contiguous()); }),
            0);
  cuda_emulator::set_generation(generation);
  EXPECT_TRUE(y.cpu().equal(linear(x, x, x.t()[0])));
}
#endif

TEST_F(CudaProduct, RoundsToTf32OnlyWhenAsked) {
  int major = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), cudaSuccess);
  if (major < 8) GTEST_SKIP() << "TF32 came with sm_80";
  // Large enough for a real cuBLAS to be called, and to choose its tensor cores.
  const Tensor fine = full({4096, 128}, 1 + 0x1p-12, kCUDA);
  const Tensor identity = eye(128, kCUDA);
  const auto is_exact = [&] { return mm(fine, identity).to(kCPU).equal(fine.to(kCPU)); };
  EXPECT_TRUE(is_exact());
  cuda::set_allow_tf32(true);
  EXPECT_FALSE(is_exact());
  cuda::set_allow_tf32(false);
  EXPECT_TRUE(is_exact());
}

TEST_P(EachWay, EachGpuHasItsOwnHandle) {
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
