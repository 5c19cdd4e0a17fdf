#include "autograd/src/capture/kernel_list.h"

#include <algorithm>

#include "autograd/src/capture/arena.h"
#include "core/src/generator_impl.h"

namespace spoolgrad::detail {
namespace {

constexpr size_t kUnused = ~size_t{0};

}  // namespace

KernelList::KernelList(const Trace& trace) : users_(trace.buffers.size()) {
  size_t operand_count = 0;
  for (const TracedCall& traced : trace.calls) {
    if (!traced.loop) operand_count += traced.operands.size();
  }
  operands_.reserve(operand_count);
  loops_.reserve(trace.calls.size());
  const std::vector<CallRange> ranges = group_calls(trace);
  const std::vector<CallRange> uses = uses_of_buffers(trace);
  for (const CallRange range : ranges) {
    const TracedCall& first = trace.calls[range.begin];
    if (is_long_loop(first)) {
      add_fused_loops(fused_.emplace_back(trace, range, uses), trace, range.begin);
    } else {
      first.loop ? add_loop(first) : add_call(trace, range.begin);
    }
  }
  for (size_t i = 0; i < trace.buffers.size(); ++i) {
    if (trace.buffers[i].storage) bind(i, trace.buffers[i].storage.get());
  }
  place_temporaries(trace, ranges);
}

void KernelList::add_address(const void*& address, const TracedOperand& operand) {
  if (operand.buffer == TracedOperand::kAbsent) {
    address = &operand.constant;
  } else {
    users_[operand.buffer].addresses_and_offsets.emplace_back(&address, operand.byte_offset);
  }
}

void KernelList::add_loop(const TracedCall& traced) {
  const void** address = loops_.emplace_back(*traced.loop).operands;
  for (const TracedOperand& operand : traced.operands) add_address(*address++, operand);
}

void KernelList::add_fused_loops(FusedLoops& fused, const Trace& trace, size_t first) {
  const TracedCall* traced = &trace.calls[first];
  const auto run = [](const void* loops, Pointers) {
    static_cast<const FusedLoops*>(loops)->run();
  };
  items_.push_back({loops_.size(), first, {traced->call.name, run, &fused, 0, {}}, nullptr});
  for (auto& [loop, scratch_offsets] : fused.members()) {
    for (size_t k = 0; k < loop.operand_count; ++k) {
      if (scratch_offsets[k] != FusedLoops::kInMemory) continue;
      add_address(loop.operands[k], traced->operands[k]);
    }
    ++traced;
  }
}

void KernelList::add_call(const Trace& trace, size_t number) {
  const TracedCall& traced = trace.calls[number];
  Item& item = items_.emplace_back(Item{loops_.size(), number, traced.call, nullptr});
  item.call.arguments = traced.arguments.data();
  item.call.operands = {operands_.data() + operands_.size(), traced.operands.size()};
  for (const TracedOperand& kept : traced.operands) {
    operands_.push_back({nullptr, kept.byte_offset, kept.access});
    if (kept.buffer == TracedOperand::kAbsent) continue;
    users_[kept.buffer].operands.push_back(&operands_.back());
    const auto& generator = trace.buffers[kept.buffer].generator;
    if (generator) item.generator = &generator->impl().mutex;
  }
}

// A temporary needs its memory from its first kernel to its last; then another can have it. Fused
// loops are interleaved, so they count as one kernel. A temporary that only they use lives in their
// scratch space, and needs no place here.
void KernelList::place_temporaries(const Trace& trace, const std::vector<CallRange>& ranges) {
  std::vector<size_t> lifetime_of(trace.buffers.size(), kUnused);
  std::vector<Lifetime> lifetimes;
  const auto extend_lifetime = [&](size_t buffer, size_t now) {
    if (buffer == TracedOperand::kAbsent || trace.buffers[buffer].role != Buffer::kTemporary)
      return;
    if (users_[buffer].operands.empty() && users_[buffer].addresses_and_offsets.empty()) return;
    size_t& number = lifetime_of[buffer];
    if (number == kUnused) {
      number = lifetimes.size();
      lifetimes.push_back({trace.buffers[buffer].bytes, now, now});
    }
    lifetimes[number].last = now;
  };
  for (size_t now = 0; now < ranges.size(); ++now) {
    for (size_t i = ranges[now].begin; i < ranges[now].end; ++i) {
      for (const TracedOperand& operand : trace.calls[i].operands)
        extend_lifetime(operand.buffer, now);
    }
  }

  const ArenaLayout layout = lay_out_arena(lifetimes);
  arena_ = Storage::make(layout.bytes, kCPU);
  for (size_t i = 0; i < users_.size(); ++i) {
    if (lifetime_of[i] == kUnused) continue;
    const size_t start = layout.offsets[lifetime_of[i]];
    for (Operand* operand : users_[i].operands) operand->byte_offset += start;
    for (auto& [address, offset] : users_[i].addresses_and_offsets) offset += start;
    bind(i, arena_.get());
    users_[i] = {};
  }
}

void KernelList::bind(size_t buffer, Storage* storage) {
  const Users& users = users_[buffer];
  for (Operand* operand : users.operands) operand->storage = storage;
  for (auto [address, offset] : users.addresses_and_offsets) *address = storage->data() + offset;
}

void KernelList::run(size_t& running) const {
  const FlatLoop* loop = loops_.data();
  const auto run_loops = [&](size_t end) {
    for (const FlatLoop* last = loops_.data() + end; loop != last; ++loop) loop->run();
  };
  for (const auto& [loops_end, number, call, generator] : items_) {
    run_loops(loops_end);
    running = number;
    std::unique_lock<std::recursive_mutex> lock;
    if (generator != nullptr) lock = std::unique_lock(*generator);
    call.kernel(call.arguments, Pointers(call.operands.data()));
  }
  run_loops(loops_.size());
}

}  // namespace spoolgrad::detail
