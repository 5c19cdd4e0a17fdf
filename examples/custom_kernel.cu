// A CUDA kernel of your own, run in order with spoolgrad's work and given a derivative.

#include <cuda_runtime.h>
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <iostream>

#include "common/training.h"

namespace sg = spoolgrad;
using sg::Tensor;
using sg::autograd::AutogradContext;
using sg::autograd::tensor_list;

namespace {

// Each thread starts at its own element and strides by the size of the grid, so any grid will do.
__global__ void rsqrt_kernel(float* out, const float* in, int64_t count) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    out[i] = rsqrtf(in[i]);
  }
}

void check(cudaError_t status) {
  SPOOLGRAD_CHECK(status == cudaSuccess, "my_rsqrt: ", cudaGetErrorString(status));
}

Tensor my_rsqrt(const Tensor& x) {
  SPOOLGRAD_CHECK(x.is_cuda(), "my_rsqrt: the tensor is on ", x.device(), " but must be on a GPU");
  const Tensor in = x.contiguous();  // the kernel knows nothing of strides
  Tensor out = sg::empty_like(in);
  const int64_t count = in.numel();
  if (count == 0) return out;  // a grid of no blocks is an error

  constexpr int kThreads = 256;
  cudaLaunchConfig_t launch = {};
  launch.blockDim = dim3(kThreads);
  launch.gridDim = dim3(static_cast<unsigned>(std::min<int64_t>((count - 1) / kThreads + 1, 4096)));
  // On spoolgrad's stream, the kernel runs after whatever computes `in` and before whatever reads
  // `out` or reuses their memory. So nothing has to wait here.
  launch.stream = sg::cuda::current_stream(x.get_device());
  check(cudaLaunchKernelEx(&launch, rsqrt_kernel, out.data_ptr<float>(), in.data_ptr<float>(),
                           count));
  return out;
}

struct MyRsqrt : sg::autograd::Function<MyRsqrt> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    Tensor y = my_rsqrt(x);
    ctx->save_for_backward({y});
    return y;
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    return {-0.5 * grads[0] * ctx->get_saved_variables()[0].pow(3)};
  }
};

void demonstrate(const examples::Flags& flags) {
  // CUDA launches a kernel on the current GPU, which must be the stream's.
  if (flags.device.has_index()) check(cudaSetDevice(flags.device.index()));
  const int64_t count = flags.quick ? 1000 : 1'000'000;
  const Tensor x = sg::linspace(1, 100, count, flags.device).requires_grad_();

  const Tensor y = MyRsqrt::apply(x);
  y.sum().backward();
  std::cout << "On " << sg::cuda::device_name() << ":\ny     = " << y.detach().slice(0, 0, 3)
            << "\ndy/dx = " << x.grad().slice(0, 0, 3) << '\n';

  const Tensor built_in = sg::rsqrt(x);
  sg::assert_close(y, built_in);
  sg::assert_close(x.grad(), sg::autograd::grad({built_in.sum()}, {x})[0]);
  std::cout << "Both agree with spoolgrad's own rsqrt.\n";
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Runs a CUDA kernel of one's own on spoolgrad's stream.",
                       {.epochs = 0, .device = sg::kCUDA, .logs = false}, demonstrate);
}
