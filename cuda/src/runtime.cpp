#include "cuda/src/runtime.h"

#include <spoolgrad/core/error.h>

#include <utility>

#include "core/src/launch.h"
#include "core/src/observer.h"
#include "cuda/src/gpu.h"

namespace spoolgrad::cuda {
namespace {

constinit thread_local const DeviceScope* innermost = nullptr;

void clear_fault(const Gpu& gpu) {
  SPOOLGRAD_CUDA_CHECK(cudaMemsetAsync(gpu.fault, 0, sizeof(FaultRecord), gpu.stream));
}

void start(Gpu& gpu) {
  // A stream that does not block never waits for the program's own work on the default stream.
  if (gpu.stream == nullptr) {
    SPOOLGRAD_CUDA_CHECK(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
  }
  void* record = nullptr;
  SPOOLGRAD_CUDA_CHECK(cudaMalloc(&record, sizeof(FaultRecord)));
  gpu.fault = static_cast<FaultRecord*>(record);
  clear_fault(gpu);
}

}  // namespace

DeviceScope::DeviceScope(const char* operation, Device device)
    : operation_(operation), gpu_(&find_gpu(operation, device.index())), outer_(innermost) {
  SPOOLGRAD_CUDA_CHECK(cudaGetDevice(&previous_device_));
  const DeviceIndex index = gpu_->device.index();
  if (index != previous_device_) SPOOLGRAD_CUDA_CHECK(cudaSetDevice(index));
  try {
    std::call_once(gpu_->started, start, *gpu_);
  } catch (...) {
    static_cast<void>(cudaSetDevice(previous_device_));
    throw;
  }
  innermost = this;
}

DeviceScope::~DeviceScope() {
  innermost = outer_;
  if (gpu_->device.index() != previous_device_) static_cast<void>(cudaSetDevice(previous_device_));
}

const DeviceScope& DeviceScope::current() { return *innermost; }

Device current_device() { return innermost->gpu().device; }
cudaStream_t stream() { return innermost->gpu().stream; }
FaultRecord* fault_record() { return innermost->gpu().fault; }

void fail_status(cudaError_t status, const char* call) {
  // The program's next look at the last error must not find ours.
  static_cast<void>(cudaGetLastError());
  const char* remedy = status == cudaErrorNoKernelImageForDevice
                           ? "; build for this GPU, with -DCMAKE_CUDA_ARCHITECTURES=native"
                           : "";
  detail::fail_in(innermost != nullptr ? innermost->operation() : "cuda", call,
                  " failed: ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")",
                  remedy);
}

void wait_for_stream() {
  Gpu& gpu = innermost->gpu();
  const std::lock_guard lock(gpu.fault_mutex);
  FaultRecord record;
  SPOOLGRAD_CUDA_CHECK(
      cudaMemcpyAsync(&record, gpu.fault, sizeof(record), cudaMemcpyDeviceToHost, gpu.stream));
  SPOOLGRAD_CUDA_CHECK(cudaStreamSynchronize(gpu.stream));
  if (record.raised == 0) return;
  clear_fault(gpu);
  record.fail(record.finding);
}

void run_call(const detail::KernelCall& call) {
  const DeviceScope scope(call.name, call.device);
  const std::lock_guard turn(scope.gpu().turn);
  call.kernel(call.arguments, detail::Pointers(call.operands.data()));
}

void synchronize(int64_t device_index) {
  const DeviceScope scope("synchronize", find_gpu("synchronize", device_index).device);
  detail::note_host_access("synchronize");
  const std::lock_guard turn(scope.gpu().turn);
  wait_for_stream();
}

CUstream_st* current_stream(int64_t device_index) {
  const DeviceScope scope("current_stream", find_gpu("current_stream", device_index).device);
  detail::notify(&detail::Observer::on_device_use, current_device());
  return stream();
}

}  // namespace spoolgrad::cuda
