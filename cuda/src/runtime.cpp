#include "cuda/src/runtime.h"

#include <spoolgrad/core/error.h>

#include <utility>

#include "core/src/launch.h"
#include "core/src/observer.h"
#include "cuda/src/gpu.h"
#include "cuda/src/library.h"
#include "cuda/src/pinned.h"

namespace spoolgrad::cuda {
namespace {

constinit thread_local const DeviceScope* innermost = nullptr;

void clear_fault(const Gpu& gpu) {
  SPOOLGRAD_CUDA_CHECK(cudaMemsetAsync(gpu.fault, 0, sizeof(FaultRecord), gpu.stream));
}

struct Driver {
  static const Driver& get() {
    static const Driver driver;
    return driver;
  }

  static constexpr const char* kLibrary = "libcuda.so.1";
  decltype(&cuDeviceGet) get_device = SPOOLGRAD_FIND(kLibrary, cuDeviceGet);
  decltype(&cuDevicePrimaryCtxRetain) retain = SPOOLGRAD_FIND(kLibrary, cuDevicePrimaryCtxRetain);
  decltype(&cuCtxGetCurrent) get_context = SPOOLGRAD_FIND(kLibrary, cuCtxGetCurrent);
  decltype(&cuCtxSetCurrent) set_context = SPOOLGRAD_FIND(kLibrary, cuCtxSetCurrent);
};

/// The runtime's errors have the numbers of the driver's.
void check_driver(CUresult status, const char* call) {
  check(static_cast<cudaError_t>(status), call);
}

/// The context that the runtime, and so the program's own CUDA code, uses on that GPU.
CUcontext primary_context(Gpu& gpu) {
  if (gpu.context == nullptr) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    check_driver(Driver::get().get_device(&device, gpu.device.index()), "cuDeviceGet");
    check_driver(Driver::get().retain(&context, device), "cuDevicePrimaryCtxRetain");
    gpu.context = context;
  }
  return gpu.context;
}

void start(Gpu& gpu) {
  SPOOLGRAD_CUDA_CHECK(cudaDeviceGetAttribute(&gpu.multiprocessors, cudaDevAttrMultiProcessorCount,
                                              gpu.device.index()));
  // libtorch works on stream 0, which cannot be captured. A blocking stream can, and takes turns
  // with stream 0: so a plain cudaMemcpy or <<<>>> comes in the order that it was written in.
  if (gpu.stream == nullptr) {
    SPOOLGRAD_CUDA_CHECK(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamDefault));
  }
  if (gpu.mailbox == nullptr) SPOOLGRAD_CUDA_CHECK(cudaMallocHost(&gpu.mailbox, sizeof(Mailbox)));
  gpu.mailbox->report = {};
  SPOOLGRAD_CUDA_CHECK(cudaMalloc(&gpu.fault, sizeof(FaultRecord)));
  clear_fault(gpu);
}

}  // namespace

constinit thread_local cudaStream_t side_stream = nullptr;

DeviceScope::DeviceScope(const char* operation, Device device)
    : operation_(operation), gpu_(&find_gpu(operation, device.index())), outer_(innermost) {
  const Driver& driver = Driver::get();
  CUcontext context = primary_context(*gpu_);
  // These fail only as the process ends, when destructors may still open a scope.
  driver.get_context(&previous_context_);
  // A thread that has no context may keep the one that the runtime would give it.
  int chosen = -1;
  if (previous_context_ == nullptr) static_cast<void>(cudaGetDevice(&chosen));
  if (context != previous_context_) driver.set_context(context);
  if (chosen == gpu_->device.index()) previous_context_ = context;
  try {
    std::call_once(gpu_->started, start, *gpu_);
  } catch (...) {
    driver.set_context(previous_context_);
    throw;
  }
  innermost = this;
}

DeviceScope::~DeviceScope() {
  innermost = outer_;
  if (gpu_->context != previous_context_) Driver::get().set_context(previous_context_);
}

const DeviceScope& DeviceScope::current() { return *innermost; }

Device current_device() { return innermost->gpu().device; }
cudaStream_t stream() { return side_stream != nullptr ? side_stream : innermost->gpu().stream; }
FaultRecord* fault_record() { return innermost->gpu().fault; }
FaultReport* fault_report() { return &innermost->gpu().mailbox->report; }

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

bool is_capturing() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  SPOOLGRAD_CUDA_CHECK(cudaStreamIsCapturing(stream(), &status));
  return status != cudaStreamCaptureStatusNone;
}

void wait_for_stream() {
  const Gpu& gpu = innermost->gpu();
  SPOOLGRAD_CUDA_CHECK(cudaStreamSynchronize(gpu.stream));
  if (gpu.mailbox->report.fail == nullptr) return;
  const FaultReport report = std::exchange(gpu.mailbox->report, {});
  clear_fault(gpu);
  report.fail(report.finding);
}

void wait_without_checking(Device device) noexcept {
  try {
    const DeviceScope scope("Profiler", device);
    const std::lock_guard turn(scope.gpu().turn);
    if (!is_capturing()) SPOOLGRAD_CUDA_CHECK(cudaStreamSynchronize(stream()));
  } catch (const Error&) {
    // A GPU that has failed says so again at its next call.
  }
}

void run_call(const detail::KernelCall& call) {
  const DeviceScope scope(call.name, call.device);
  if (call.transfers) {
    for (const auto& [storage, offset, access] : call.operands) {
      if (storage->is_pinned()) order_after_copies(storage->data());
    }
  }
  const std::lock_guard turn(scope.gpu().turn);
  call.kernel(call.arguments, detail::Pointers(call.operands.data()));
}

void synchronize(int64_t device_index) {
  const DeviceScope scope("synchronize", find_gpu("synchronize", device_index).device);
  detail::note_host_access("synchronize");
  detail::flush_own_kernels(current_device());
  const std::lock_guard turn(scope.gpu().turn);
  wait_for_stream();
}

CUstream_st* current_stream(int64_t device_index) {
  const DeviceScope scope("current_stream", find_gpu("current_stream", device_index).device);
  detail::notify(&detail::Observer::on_device_use, current_device());
  detail::flush_own_kernels(current_device());
  return stream();
}

}  // namespace spoolgrad::cuda
