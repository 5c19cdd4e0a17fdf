#include "autograd/src/capture/fused_loops.h"

#include <algorithm>
#include <functional>
#include <map>

#include "autograd/src/capture/arena.h"
#include "core/src/parallel.h"

namespace spoolgrad::detail {
namespace {

// One operand of one loop.
struct Touch {
  const TracedOperand& operand;
  bool is_repeated;
};

bool may_share_memory(const Buffer& a, const Buffer& b) {
  const auto is_new = [](const Buffer& it) {
    return it.role == Buffer::kTemporary || it.role == Buffer::kOutput;
  };
  if (is_new(a) || is_new(b)) return false;
  if (a.role == Buffer::kIncomingGrad || b.role == Buffer::kIncomingGrad) return true;
  // Two storages can lie over the same memory, through from_blob.
  const std::less<> below;
  return below(a.address, b.address + b.bytes) && below(b.address, a.address + a.bytes);
}

// Whether `other` could alias an element of `result` at a different index. Then the loops cannot be
// fused: one must end before the other begins.
bool crosses(const Trace& trace, const TracedOperand& result, Touch other) {
  if (other.operand.buffer == TracedOperand::kAbsent) return false;
  if (other.operand.buffer == result.buffer) {
    return other.is_repeated || other.operand.byte_offset != result.byte_offset;
  }
  return may_share_memory(trace.buffers[result.buffer], trace.buffers[other.operand.buffer]);
}

bool result_crosses(const Trace& trace, const TracedCall& writer, const TracedCall& other) {
  for (size_t k = 0; k < other.operands.size(); ++k) {
    const Touch touch{other.operands[k], other.loop->is_repeated(k)};
    if (crosses(trace, writer.operands[0], touch)) return true;
  }
  return false;
}

bool can_join(const Trace& trace, CallRange range, const TracedCall& next) {
  if (!is_long_loop(next) || range.end - range.begin == FusedLoops::kMaxLoops) return false;
  const auto agrees = [&](const TracedCall& member) {
    return is_long_loop(member) && member.loop->count == next.loop->count &&
           member.loop->element_bytes == next.loop->element_bytes &&
           !result_crosses(trace, member, next) && !result_crosses(trace, next, member);
  };
  return std::all_of(trace.calls.data() + range.begin, trace.calls.data() + range.end, agrees);
}

// Gives a block of scratch space to each temporary that `range` writes and no other call touches.
std::map<size_t, size_t> place_in_scratch(const Trace& trace, CallRange range,
                                          const std::vector<CallRange>& uses) {
  std::map<size_t, size_t> places;
  std::vector<Lifetime> lifetimes;
  for (size_t i = range.begin; i < range.end; ++i) {
    const size_t buffer = trace.calls[i].operands[0].buffer;
    const CallRange used = uses[buffer];
    const bool is_local = trace.buffers[buffer].role == Buffer::kTemporary &&
                          used.begin >= range.begin && used.end <= range.end;
    if (is_local && places.emplace(buffer, lifetimes.size()).second) {
      lifetimes.push_back({FusedLoops::kBlockBytes, used.begin, used.end - 1});
    }
  }
  const ArenaLayout layout = lay_out_arena(lifetimes);
  for (auto& [buffer, place] : places) place = layout.offsets[place];
  return places;
}

}  // namespace

bool is_long_loop(const TracedCall& call) {
  return call.loop && call.loop->count > FlatLoop::kShortRun;
}

std::vector<CallRange> group_calls(const Trace& trace) {
  std::vector<CallRange> ranges;
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    if (!ranges.empty() && can_join(trace, ranges.back(), trace.calls[i])) {
      ++ranges.back().end;
    } else {
      ranges.push_back({i, i + 1});
    }
  }
  return ranges;
}

FusedLoops::FusedLoops(const Trace& trace, CallRange range, const std::vector<CallRange>& uses)
    : count_(trace.calls[range.begin].loop->count),
      block_(kBlockBytes / trace.calls[range.begin].loop->element_bytes) {
  const std::map<size_t, size_t> scratch = place_in_scratch(trace, range, uses);
  for (size_t i = range.begin; i < range.end; ++i) {
    const TracedCall& call = trace.calls[i];
    Member& member = members_.emplace_back(Member{*call.loop, {}});
    for (size_t k = 0; k < call.operands.size(); ++k) {
      const auto place = scratch.find(call.operands[k].buffer);
      member.scratch_offsets[k] = place != scratch.end() ? place->second : kInMemory;
    }
    cost_ += call.loop->cost;
  }
}

void FusedLoops::run() const {
  parallel_for(count_, cost_, [this](int64_t begin, int64_t end) { run_blocks(begin, end); });
}

void FusedLoops::run_blocks(int64_t begin, int64_t end) const {
  alignas(64) std::byte scratch[kMaxLoops * kBlockBytes];
  for (int64_t first = begin; first < end; first += block_) {
    for (const Member& member : members_) {
      FlatLoop part = member.loop;
      part.count = static_cast<int32_t>(std::min(block_, end - first));
      for (size_t k = 0; k < part.operand_count; ++k) {
        const void*& address = part.operands[k];
        if (member.scratch_offsets[k] != kInMemory) {
          address = scratch + member.scratch_offsets[k];
        } else if (!part.is_repeated(k)) {
          address = static_cast<const std::byte*>(address) + first * part.element_bytes;
        }
      }
      part.run();
    }
  }
}

}  // namespace spoolgrad::detail
