#include "autograd/src/capture/kernel_list.h"

#include "autograd/src/capture/arena.h"
#include "core/src/generator_impl.h"

namespace spoolgrad::detail {

KernelList::KernelList(const Trace& trace) : users_(trace.buffers.size()) {
  size_t operand_count = 0;
  for (const TracedCall& traced : trace.calls) {
    if (!traced.loop) operand_count += traced.operands.size();
  }
  operands_.reserve(operand_count);
  loops_.reserve(trace.calls.size());
  for (const TracedCall& traced : trace.calls) {
    traced.loop ? add_loop(traced) : add_call(traced, trace);
  }
  for (size_t i = 0; i < trace.buffers.size(); ++i) {
    if (trace.buffers[i].storage) bind(i, trace.buffers[i].storage.get());
  }
  place_temporaries(trace);
}

void KernelList::add_loop(const TracedCall& traced) {
  const void** address = loops_.emplace_back(*traced.loop).operands;
  for (const TracedOperand& operand : traced.operands) {
    if (operand.buffer == TracedOperand::kAbsent) {
      *address = &operand.constant;
    } else {
      users_[operand.buffer].addresses_and_offsets.emplace_back(address, operand.byte_offset);
    }
    ++address;
  }
}

void KernelList::add_call(const TracedCall& traced, const Trace& trace) {
  Item& item = items_.emplace_back(Item{loops_.size(), traced.call, nullptr});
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

// A temporary needs its memory from its first kernel to its last; then another can have it.
void KernelList::place_temporaries(const Trace& trace) {
  constexpr size_t kUnused = ~size_t{0};
  std::vector<size_t> lifetime_of(trace.buffers.size(), kUnused);
  std::vector<Lifetime> lifetimes;
  for (size_t now = 0; now < trace.calls.size(); ++now) {
    for (const TracedOperand& operand : trace.calls[now].operands) {
      if (operand.buffer == TracedOperand::kAbsent) continue;
      const Buffer& buffer = trace.buffers[operand.buffer];
      if (buffer.role != Buffer::kTemporary) continue;
      size_t& number = lifetime_of[operand.buffer];
      if (number == kUnused) {
        number = lifetimes.size();
        lifetimes.push_back({buffer.bytes, now, now});
      }
      lifetimes[number].last = now;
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

void KernelList::run() const {
  const FlatLoop* loop = loops_.data();
  const auto run_loops = [&](size_t end) {
    for (const FlatLoop* last = loops_.data() + end; loop != last; ++loop) loop->run();
  };
  for (const auto& [loops_end, call, generator] : items_) {
    run_loops(loops_end);
    std::unique_lock<std::recursive_mutex> lock;
    if (generator != nullptr) lock = std::unique_lock(*generator);
    call.kernel(call.arguments, Pointers(call.operands.data()));
  }
  run_loops(loops_.size());
}

}  // namespace spoolgrad::detail
