#pragma once

#include <iosfwd>
#include <optional>
#include <vector>

#include "autograd/src/capture/compile/kernel_list.h"
#include "autograd/src/capture/compile/listing.h"
#include "autograd/src/capture/trace.h"

namespace spoolgrad::detail {

/// The kernels of a trace on the CPU, compiled, with the memory for their temporaries.
class CpuKernels {
 public:
  /// Unless it `keeps_memory`, a large step takes its memory from the allocator and gives it
  /// back, as a plain call does.
  CpuKernels(const Trace& trace, bool keeps_memory);

  /// Lets the kernels use `storage` for a buffer that is not a temporary. It must outlive run().
  void bind(size_t buffer, const Storage& storage) { list_->bind(buffer, storage.data()); }
  void bind(size_t buffer, const std::byte* address) { list_->bind(buffer, address); }
  /// If a kernel throws, `running` is left as its number in the trace.
  void run(uint32_t& running);

  /// Whether the plan should keep memory for a result or gradient between calls.
  bool keeps(const Buffer& output) const {
    return keeps_memory_ || output.bytes <= kLargestSmallBlock;
  }
  const Listing& listing() const { return *listing_; }
  /// The most that the temporaries take at one time.
  size_t temporary_bytes() const { return temporary_bytes_; }

 private:
  /// A weight that has been packed, and its version then.
  struct Packed {
    const Storage* weight;
    uint64_t version;
  };

  void prepare_hoisted(Program& program, const Trace& trace);

  std::optional<KernelList> list_;
  std::optional<KernelList> hoisted_;
  std::optional<Listing> listing_;
  std::vector<Ref<Storage>> memory_;
  std::vector<Packed> packed_;
  bool keeps_memory_;
  bool has_run_hoisted_ = false;
  size_t temporary_bytes_ = 0;
};

}  // namespace spoolgrad::detail
