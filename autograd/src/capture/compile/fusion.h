#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autograd/src/capture/compile/program.h"

namespace spoolgrad::detail {

/// One step of a plan: a single call, or a fused run.
struct Group {
  bool is_fused() const { return rows > 0; }

  /// Positions in Program::calls, in the order in which they run.
  SmallVector<uint32_t, 2> calls;
  /// How many rows a fused run is cut into.
  int64_t rows = 0;
  /// Whether the first call is a product, convolution or norm that has the others as its epilogue.
  bool has_head = false;
  /// Whether the last call adds up all of what another makes.
  bool has_sum = false;
  /// The buffers that only this run uses, and that so need no memory.
  std::vector<uint32_t> locals = {};
};

/// Orders the calls that have this fate, and groups those that gain from running together.
std::vector<Group> fuse(Program& program, Program::Fate fate = Program::kRuns);

/// The steps of fuse() on the CPU after runs have been found: joins them to the kernels before and
/// after them.
void join_heads_and_sums(Program& program, std::vector<Group>& groups);

/// Finds the buffers that a run has to itself.
class Locals {
 public:
  explicit Locals(const Program& program);
  std::vector<uint32_t> of(const Group& run) const;
  uint32_t mentions(uint32_t buffer) const { return mentions_[buffer]; }

 private:
  const Program& program_;
  /// For each buffer, how many operands refer to it.
  std::vector<uint32_t> mentions_;
};

}  // namespace spoolgrad::detail
