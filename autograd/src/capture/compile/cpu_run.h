#pragma once

#include <optional>
#include <unordered_map>

#include "autograd/src/capture/compile/fusion.h"
#include "autograd/src/capture/compile/slab.h"
#include "ops/src/kernels/fused_run.h"

namespace spoolgrad::detail {

/// The loop that an elementwise call is on the CPU, if it is a flat one.
std::optional<kernels::FlatLoop> as_flat_loop(const Program& program, const Program::Call& call);

/// Chooses the tiles of a fused run on the CPU, and lays out its local buffers in scratch space.
class CpuRun {
 public:
  CpuRun(const Program& program, const Group& group);

  /// The positions of the calls that take turns, without a head or a sum.
  ArrayRef<uint32_t> members() const { return members_; }
  /// All but its members.
  kernels::FusedRun outline() const;
  /// All but its arguments, and the addresses of what is not in scratch space.
  kernels::FusedRun::Member member(const Program::Call& call) const;
  /// `row_bytes` is how far the operand moves with each row. A kernel that `finds_rows` is given
  /// the address of row 0.
  kernels::FusedRun::Place place_of(const Program::Operand& operand, int64_t row_bytes,
                                    bool finds_rows) const;

 private:
  /// Returns about how many bytes of each operand it has.
  int64_t choose_tile();
  size_t count_streams() const;
  void lay_out();

  const Program& program_;
  const Group& group_;
  ArrayRef<uint32_t> members_;
  int64_t rows_per_tile_ = 0;
  int64_t rows_per_share_ = 0;
  int64_t cost_ = 0;
  size_t scratch_bytes_ = 0;
  std::unordered_map<uint32_t, size_t> offsets_;
};

}  // namespace spoolgrad::detail
