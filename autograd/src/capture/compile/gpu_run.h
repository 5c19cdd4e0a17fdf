#pragma once

#include <cstdint>
#include <vector>

#include "autograd/src/capture/compile/slab.h"
#include "ops/src/kernels/fused_maps.h"

namespace spoolgrad::detail {

/// Collects elementwise calls for one launch on a GPU, as long as they fit its arguments.
class GpuRun {
 public:
  explicit GpuRun(const Program& program) : program_(&program) {}

  /// False, with nothing changed, if the call cannot be part of the run.
  bool try_to_add(const Program::Call& call, const Tileable& tileable);
  /// Gives these buffers registers in place of memory, as far as there are any.
  void keep_in_registers(const std::vector<uint32_t>& buffers);

  /// What each place of the kernel stands for: an operand, or else a number among the program's
  /// arguments.
  struct Source {
    Program::Operand operand;
    size_t first_byte;
  };

  const kernels::FusedMaps& kernel() const { return kernel_; }
  const std::vector<Source>& sources() const { return sources_; }

 private:
  std::optional<uint8_t> layout_of(const AccessPattern& pattern);
  std::optional<uint8_t> place_of(const Source& source, const AccessPattern& pattern);

  const Program* program_;
  kernels::FusedMaps kernel_ = {};
  std::vector<Source> sources_;
};

}  // namespace spoolgrad::detail
