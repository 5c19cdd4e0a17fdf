#include <memory>
#include <utility>

#include "core/src/device_graph.h"
#include "cuda/src/gpu.h"
#include "cuda/src/runtime.h"

// The graphs of capture(). They are recorded on a stream that nothing else uses and that does not
// take turns with stream 0, so no CUDA code of the program's own can notice.

namespace spoolgrad::cuda {
namespace {

struct DestroyGraph {
  void operator()(cudaGraph_t graph) const { static_cast<void>(cudaGraphDestroy(graph)); }
};
using OwnedGraph = std::unique_ptr<CUgraph_st, DestroyGraph>;

class RecordedKernels final : public detail::KernelGraph {
 public:
  explicit RecordedKernels(Gpu& gpu) : gpu_(gpu), scratch_(gpu.graph_scratch.lock()) {
    if (!scratch_) gpu.graph_scratch = scratch_ = std::make_shared<PrivatePool>(gpu.device);
  }

  ~RecordedKernels() override {
    const DeviceScope scope("capture", gpu_.device);
    forget();
  }

  void record(const std::function<void()>& launches) override {
    const DeviceScope scope("capture", gpu_.device);
    const OwnedGraph graph = graph_of(launches);
    cudaGraphExecUpdateResultInfo details = {};
    if (executable_ != nullptr) {
      if (cudaGraphExecUpdate(executable_, graph.get(), &details) == cudaSuccess) return;
      // Other addresses have led cuBLAS to other kernels, for example.
      static_cast<void>(cudaGetLastError());
      forget();
    }
    SPOOLGRAD_CUDA_CHECK(cudaGraphInstantiate(&executable_, graph.get(), 0));
  }

  void launch() override {
    const DeviceScope scope("capture", gpu_.device);
    SPOOLGRAD_CUDA_CHECK(cudaGraphLaunch(executable_, stream()));
  }

 private:
  OwnedGraph graph_of(const std::function<void()>& launches) {
    if (gpu_.recording_stream == nullptr) {
      SPOOLGRAD_CUDA_CHECK(
          cudaStreamCreateWithFlags(&gpu_.recording_stream, cudaStreamNonBlocking));
    }
    const PrivatePool::Use use(*scratch_);
    SPOOLGRAD_CUDA_CHECK(
        cudaStreamBeginCapture(gpu_.recording_stream, cudaStreamCaptureModeRelaxed));
    side_stream = gpu_.recording_stream;
    cudaGraph_t graph = nullptr;
    const auto end = [&] {
      return cudaStreamEndCapture(std::exchange(side_stream, nullptr), &graph);
    };
    try {
      launches();
    } catch (...) {
      if (end() == cudaSuccess) DestroyGraph()(graph);
      static_cast<void>(cudaGetLastError());
      throw;
    }
    check(end(), "cudaStreamEndCapture");
    return OwnedGraph(graph);
  }

  // A launch that is still running keeps what it needs.
  void forget() {
    if (executable_ != nullptr)
      static_cast<void>(cudaGraphExecDestroy(std::exchange(executable_, nullptr)));
  }

  Gpu& gpu_;
  std::shared_ptr<PrivatePool> scratch_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace
}  // namespace spoolgrad::cuda

namespace spoolgrad::detail {

std::unique_ptr<KernelGraph> KernelGraph::make(Device device) {
  return std::make_unique<cuda::RecordedKernels>(cuda::find_gpu("capture", device.index()));
}

}  // namespace spoolgrad::detail
