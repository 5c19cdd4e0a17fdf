#include <spoolgrad/core/error.h>

#include <mutex>
#include <optional>
#include <utility>

#include "core/src/device_graph.h"
#include "core/src/generator_impl.h"
#include "cuda/src/gpu.h"
#include "cuda/src/runtime.h"

// A CUDA Graph by stream capture: while the stream captures, what is sent to it is written down
// and does not run. The user's own kernels on current_stream() are caught with ours.

namespace spoolgrad::cuda {
namespace {

class Graph final : public detail::DeviceGraph {
 public:
  explicit Graph(Gpu& gpu) : gpu_(gpu), pool_(gpu.device), turn_(gpu.turn) {
    const DeviceScope scope("capture_static", gpu_.device);
    use_.emplace(pool_);
    // The relaxed mode lets the pool grow with cudaMalloc, and leaves other threads' calls alone.
    SPOOLGRAD_CUDA_CHECK(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
  }

  ~Graph() override {
    end();
    const DeviceScope scope("capture_static", gpu_.device);
    if (graph_ != nullptr) static_cast<void>(cudaGraphDestroy(graph_));
    // A launch that is still running keeps what it needs.
    if (executable_ != nullptr) static_cast<void>(cudaGraphExecDestroy(executable_));
  }

  void end() noexcept override {
    if (!turn_.owns_lock()) return;
    const DeviceScope scope("capture_static", gpu_.device);
    status_ = cudaStreamEndCapture(gpu_.stream, &graph_);
    if (status_ != cudaSuccess) static_cast<void>(cudaGetLastError());
    use_.reset();
    turn_.unlock();
  }

  void launch() override {
    const std::lock_guard turn(gpu_.turn);
    const DeviceScope scope("capture_static", gpu_.device);
    if (executable_ == nullptr) instantiate();
    SPOOLGRAD_CUDA_CHECK(cudaGraphLaunch(executable_, stream()));
  }

  Device device() const override { return gpu_.device; }
  size_t bytes() const override { return pool_.bytes(); }

 private:
  void instantiate() {
    SPOOLGRAD_REQUIRE(status_ == cudaSuccess, "capture_static",
                      "CUDA refused the step, so none of it ran (", cudaGetErrorName(status_),
                      "); such a step must not wait for the stream or copy from it to the host, ",
                      "and no thread may use stream 0 meanwhile: name cuda::current_stream() in ",
                      "launches and copies of your own");
    cudaError_t status = cudaGraphInstantiate(&executable_, graph_, 0);
    if (status == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());
      gpu_.allocator.empty_cache(gpu_.device);
      status = cudaGraphInstantiate(&executable_, graph_, 0);
    }
    check(status, "cudaGraphInstantiate");
    static_cast<void>(cudaGraphDestroy(std::exchange(graph_, nullptr)));
  }

  Gpu& gpu_;
  PrivatePool pool_;
  std::unique_lock<std::recursive_mutex> turn_;
  std::optional<PrivatePool::Use> use_;
  cudaError_t status_ = cudaSuccess;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

std::recursive_mutex& turn_at(Device device) { return find_gpu("cuda", device.index()).turn; }

}  // namespace spoolgrad::cuda

namespace spoolgrad::detail {

std::unique_ptr<DeviceGraph> DeviceGraph::begin(Device device) {
  return std::make_unique<cuda::Graph>(cuda::find_gpu("capture_static", device.index()));
}

}  // namespace spoolgrad::detail
