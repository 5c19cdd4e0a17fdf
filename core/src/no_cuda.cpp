// Stands in for cuda/src in a build without it. No tensor can come to be on a GPU there.
#ifndef SPOOLGRAD_CUDA

#include <spoolgrad/core/error.h>

#include "core/src/cuda_backend.h"
#include "core/src/device_graph.h"
#include "core/src/generator_impl.h"
#include "core/src/launch.h"

namespace spoolgrad::cuda {
namespace {

[[noreturn]] void refuse(const char* operation) {
  detail::fail_in(operation,
                  "cannot use the device cuda: this build of spoolgrad has no CUDA back ",
                  "end; configure it with -DSPOOLGRAD_CUDA=ON");
}

}  // namespace

DeviceIndex device_count() { return 0; }
std::string device_name(int64_t /*device_index*/) { refuse("device_name"); }
void synchronize(int64_t /*device_index*/) { refuse("synchronize"); }
CUstream_st* current_stream(int64_t /*device_index*/) { refuse("current_stream"); }
int64_t memory_allocated(int64_t /*device_index*/) { return 0; }
int64_t memory_reserved(int64_t /*device_index*/) { return 0; }
void empty_cache() {}

Device resolve(const char* operation, Device /*device*/) { refuse(operation); }
void* allocate(size_t /*bytes*/, Device /*device*/) { refuse("allocate"); }
void deallocate(void* /*block*/, Device /*device*/) noexcept {}
void* allocate_pinned(size_t /*bytes*/) { refuse("pin_memory"); }
void deallocate_pinned(void* /*block*/) noexcept {}
void wait_for_copies(const void* /*block*/, bool /*will_write*/) {}
bool holds_address(Device /*device*/, const void* /*address*/) { return false; }
void run_call(const detail::KernelCall& call) { refuse(call.name); }
void wait_without_checking(Device /*device*/) noexcept {}
std::recursive_mutex& turn_at(Device /*device*/) { refuse("make_generator"); }
void set_stream(const detail::PhiloxStream& /*state*/, detail::Pointers /*data*/) {}
void copy_stream(const int64_t& /*bytes*/, detail::Pointers /*data*/) {}
std::string describe_build() { return "no CUDA"; }

}  // namespace spoolgrad::cuda

namespace spoolgrad::detail {
std::unique_ptr<DeviceGraph> DeviceGraph::begin(Device /*device*/) {
  cuda::refuse("capture_static");
}
std::unique_ptr<KernelGraph> KernelGraph::make(Device /*device*/) { cuda::refuse("capture"); }
}  // namespace spoolgrad::detail

#endif
