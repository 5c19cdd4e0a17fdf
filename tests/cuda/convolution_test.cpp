// Each algorithm for convolution against the CPU, and the choice between them.
#include <array>
#include <random>
#include <vector>

#include "core/src/dtypes.h"
#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/runtime.h"
#include "tests/cuda/gpu_test.h"
#include "tests/support/convolution_shapes.h"

namespace spoolgrad {
namespace {

using kernels::Convolution;
using test::ConvolutionShape;
using CudaConvolution = test::NeedsGpus<>;

/// Small whole numbers keep each sum exact, in any order.
Tensor draw(IntArrayRef sizes) { return randint(-3, 4, sizes).to(kFloat32); }

template <class T, class Algorithm>
void expect_results_of_cpu(const Algorithm& algorithm, const ConvolutionShape& s) {
  const Tensor image = draw(s.image_sizes()).requires_grad_();
  const Tensor weight = draw(s.weight_sizes()).requires_grad_();
  const Tensor y = conv2d(image, weight, {}, s.stride, s.padding, s.dilation, s.groups);
  const Tensor features = draw(y.sizes());
  std::vector<Tensor> expected = autograd::grad({y}, {image, weight}, {features});
  expected.push_back(y);

  const auto slide = [&](int d) {
    return kernels::Slide{s.image[d],  y.size(2 + d), s.taps[d],
                          s.stride[d], s.padding[d],  s.dilation[d]};
  };
  for (const auto part : {Convolution::kImage, Convolution::kWeight, Convolution::kFeatures}) {
    std::array parts = {image.detach().cuda(), weight.detach().cuda(), features.cuda()};
    constexpr ScalarType kDtype = detail::kDtypeOf<T>;
    for (Tensor& each : parts) each = each.to(kDtype);
    parts[part].fill_(NAN);
    const bool biased = part != Convolution::kWeight;
    const Tensor bias = draw({parts[part].size(1), 1, 1}).to(kCUDA, kDtype);
    {
      const cuda::DeviceScope scope("test", bias.device());
      algorithm(
          Convolution{part, kDtype, s.batch, s.groups, s.inputs, s.outputs, slide(0), slide(1)},
          cuda::ConvolutionData<T>{parts[0].data_ptr<T>(), parts[1].data_ptr<T>(),
                                   parts[2].data_ptr<T>(), biased ? bias.data_ptr<T>() : nullptr});
    }
    EXPECT_TRUE(equal(parts[part].cpu(),
                      (biased ? expected[part] + bias.cpu() : expected[part]).to(kDtype)))
        << "part " << int{part} << " of " << s.describe();
  }
}

template <class Algorithm>
void expect_on_random_shapes(const Algorithm& algorithm) {
  std::mt19937 random(2);
  manual_seed(0);
  for (int i = 0; i < 40; ++i) {
    const ConvolutionShape shape = test::random_shape(random, 4, 7);
    expect_results_of_cpu<float>(algorithm, shape);
    if (i % 4 == 0) expect_results_of_cpu<BFloat16>(algorithm, shape);
    if (i % 4 == 1) expect_results_of_cpu<Half>(algorithm, shape);
  }
}

TEST_F(CudaConvolution, Direct) {
  expect_on_random_shapes(
      [](const auto& shape, const auto& data) { convolve_directly(shape, data); });
}

TEST_F(CudaConvolution, Unfolded) {
  expect_on_random_shapes(
      [](const auto& shape, const auto& data) { convolve_by_unfolding(shape, data); });
}

TEST_F(CudaConvolution, UnfoldedInChunks) {
  expect_on_random_shapes(
      [](const auto& shape, const auto& data) { convolve_by_unfolding(shape, data, 600); });
}

TEST_F(CudaConvolution, ProductsThatAreLargeEnoughForBlas) {
  for (const ScalarType dtype : {kFloat32, kBFloat16, kFloat16}) {
    for (const auto& [taps, side] : {std::pair(1, 45), {1, 2}, {3, 11}}) {
      const Tensor given[] = {draw({5, 40, side, side}), draw({72, 40, taps, taps}), draw({72}),
                              draw({5, 72, side, side})};
      const auto results = [&, taps = taps](Device device) {
        autograd::variable_list inputs;
        for (int i = 0; i < 3; ++i)
          inputs.push_back(given[i].to(device, dtype).detach().requires_grad_());
        const Tensor y = conv2d(inputs[0], inputs[1], inputs[2], 1, taps / 2);
        autograd::variable_list all = autograd::grad({y}, inputs, {given[3].to(y)});
        all.push_back(y);
        return all;
      };
      const auto found = results(kCUDA), expected = results(kCPU);
      for (size_t i = 0; i < found.size(); ++i) {
        EXPECT_TRUE(found[i].cpu().equal(expected[i]))
            << dtype << ' ' << taps << ' ' << side << ' ' << i;
      }
    }
  }
}

TEST_F(CudaConvolution, BenchmarkKeepsAccumulatedGradients) {
  manual_seed(0);
  const Tensor x = draw({2, 8, 4, 3});
  const Tensor w = draw({9, 8, 3, 3});
  const auto twice_backward = [&](Device device) {
    const Tensor weight = w.to(device).clone().requires_grad_();
    for (int i = 0; i < 2; ++i) conv2d(x.slice(0, i).to(device), weight, {}, 1, 1).sum().backward();
    return weight.grad().cpu();
  };
  const Tensor expected = twice_backward(kCPU);
  EXPECT_SAME_BITS(twice_backward(kCUDA), expected);
  cuda::set_benchmark(true);
  const Tensor benchmarked = twice_backward(kCUDA);
  cuda::set_benchmark(false);
  EXPECT_SAME_BITS(benchmarked, expected);
}

#ifdef CUDA_EMULATOR
TEST_F(CudaConvolution, OneTapIsOneProduct) {
  const Tensor x = ones({3, 64, 9, 9}, kBFloat16).cuda(),
               w = ones({64, 64, 1, 1}, kBFloat16).cuda();
  EXPECT_EQ(test::launches_of([&] { conv2d(x, w); }), 1);
}

TEST_F(CudaConvolution, BenchmarkTimesEachShapeOnceAndNeverInAGraph) {
  const Tensor x = ones({1, 1, 12}, kCUDA);
  const auto waits_for = [&](int64_t taps) {
    const int64_t before = cuda_emulator::counts().synchronizations;
    conv1d(x, x.slice(2, 0, taps));
    return cuda_emulator::counts().synchronizations - before;
  };
  EXPECT_EQ(waits_for(2), 0);
  EXPECT_EQ(waits_for(4), 0);
  cuda::set_benchmark(true);
  EXPECT_GT(waits_for(2), 0);
  EXPECT_EQ(waits_for(2), 0);
  EXPECT_GT(waits_for(3), 0);

  cudaStream_t stream = cuda::current_stream();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), cudaSuccess);
  EXPECT_EQ(waits_for(4), 0);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_GT(waits_for(4), 0);
  cuda::set_benchmark(false);
}
#endif

}  // namespace
}  // namespace spoolgrad
