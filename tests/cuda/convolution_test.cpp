// Each algorithm for convolution against the CPU, and the choice between them.
#include <array>
#include <random>
#include <vector>

#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/runtime.h"
#include "tests/cuda/gpu_test.h"
#include "tests/support/convolution_shapes.h"

namespace spoolgrad {
namespace {

using kernels::Convolution;
using test::ConvolutionShape;
using CudaConvolution = test::NeedsGpus<>;
using Algorithm = void (*)(const Convolution&, const cuda::ConvolutionData<float>&);

/// Small whole numbers keep each sum exact, in any order.
Tensor draw(IntArrayRef sizes) { return randint(-3, 4, sizes).to(kFloat32); }

void expect_results_of_cpu(Algorithm algorithm, const ConvolutionShape& s) {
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
    parts[part].fill_(NAN);
    const bool biased = part != Convolution::kWeight;
    const Tensor bias = draw({parts[part].size(1), 1, 1}).cuda();
    {
      const cuda::DeviceScope scope("test", bias.device());
      algorithm({part, kFloat32, s.batch, s.groups, s.inputs, s.outputs, slide(0), slide(1)},
                {parts[0].data_ptr<float>(), parts[1].data_ptr<float>(), parts[2].data_ptr<float>(),
                 biased ? bias.data_ptr<float>() : nullptr});
    }
    EXPECT_TRUE(equal(parts[part].cpu(), biased ? expected[part] + bias.cpu() : expected[part]))
        << "part " << int{part} << " of " << s.describe();
  }
}

void expect_on_random_shapes(Algorithm algorithm) {
  std::mt19937 random(2);
  manual_seed(0);
  for (int i = 0; i < 40; ++i) expect_results_of_cpu(algorithm, test::random_shape(random, 4, 7));
}

TEST_F(CudaConvolution, Direct) { expect_on_random_shapes(cuda::convolve_directly<float>); }

TEST_F(CudaConvolution, Unfolded) {
  expect_on_random_shapes(
      [](const auto& shape, const auto& data) { convolve_by_unfolding(shape, data); });
}

TEST_F(CudaConvolution, UnfoldedInChunks) {
  expect_on_random_shapes(
      [](const auto& shape, const auto& data) { convolve_by_unfolding(shape, data, 600); });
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
