#include "autograd/src/capture/cpu_kernels.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "autograd/src/capture/compile/arena.h"
#include "core/src/generator_impl.h"

namespace spoolgrad::detail {
namespace {

// With more temporaries and results than this, the allocator's time no longer shows. Memory that
// goes back to it can serve a check, another plan, or the rest of the program.
constexpr size_t kMaxKeptBytes = 1 << 20;

// Two storages can lie over the same memory, through from_blob. And a .grad() that comes with a
// call may be any tensor at all.
void join_shared_memory(const Trace& trace, Program& program) {
  std::vector<uint32_t> outside;
  bool has_incoming = false;
  for (uint32_t i = 0; i < trace.buffers.size(); ++i) {
    const Buffer& it = trace.buffers[i];
    if (!it.used || it.constant_dtype) continue;
    if (it.role == Buffer::kOutside || it.role == Buffer::kIncomingGrad) outside.push_back(i);
    has_incoming |= it.role == Buffer::kIncomingGrad;
  }
  const auto start_of = [&](uint32_t i) {
    return reinterpret_cast<uintptr_t>(trace.buffers[i].address);
  };
  std::ranges::sort(outside, {}, start_of);
  uint32_t memory = 0;
  uintptr_t end = 0;
  for (const uint32_t i : outside) {
    if (i == outside.front() || (start_of(i) >= end && !has_incoming)) memory = i;
    program.buffers[i].memory = memory;
    end = std::max(end, start_of(i) + trace.buffers[i].bytes);
  }
}

Program program_of(const Trace& trace) {
  Program program;
  for (const Buffer& it : trace.buffers) {
    Program::Buffer& added = program.buffers[program.add_buffer(it.bytes)];
    added.is_kept = it.role != Buffer::kTemporary;
    added.is_constant = it.constant_dtype.has_value();
  }
  for (const OutsideTensor& it : trace.tensors) {
    const bool has_pointer = it.is_exposed || it.storage->is_borrowed() || it.storage->is_pinned();
    program.buffers[it.buffer].has_true_version = !has_pointer;
  }
  join_shared_memory(trace, program);

  program.calls.reserve(trace.calls.size());
  std::unordered_map<const TracedArguments*, uint32_t> first_bytes;
  for (const TracedCall& traced : trace.calls) {
    const auto [known, is_new] = first_bytes.try_emplace(traced.arguments.get());
    if (is_new)
      known->second =
          program.add_arguments(traced.arguments->bytes.data(), traced.call.argument_bytes);
    Program::Call& added =
        program.add(traced.call, static_cast<uint32_t>(program.calls.size()), known->second);
    for (const TracedOperand& it : traced.operands) {
      Program::Operand& operand = added.operands.emplace_back();
      if (it.buffer == TracedOperand::kAbsent) continue;
      operand = {static_cast<uint32_t>(it.buffer), it.access, it.byte_offset};
      const auto& generator = trace.buffers[it.buffer].generator;
      if (generator) added.generator = &generator->impl().mutex;
    }
  }
  return program;
}

// A temporary needs its memory from its first step to its last; then another can have it.
std::vector<KernelList::Loan> temporaries_of(const Program& program,
                                             const std::vector<Group>& groups) {
  std::vector<KernelList::Loan> all(program.buffers.size(), {Program::kAbsent, 0, SIZE_MAX, 0});
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const uint32_t position : groups[i].calls) {
      for (const Program::Operand& it : program.calls[position].operands) {
        if (it.is_absent() || program.buffers[it.buffer].is_kept) continue;
        all[it.buffer] = {it.buffer, program.buffers[it.buffer].bytes,
                          std::min(all[it.buffer].first, i), i};
      }
    }
    for (const uint32_t local : groups[i].locals) all[local].buffer = Program::kAbsent;
  }
  std::erase_if(all, [](const KernelList::Loan& it) { return it.buffer == Program::kAbsent; });
  return all;
}

ArenaLayout arena_for(const std::vector<KernelList::Loan>& temporaries) {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(temporaries.size());
  for (const KernelList::Loan& it : temporaries) lifetimes.push_back({it.bytes, it.first, it.last});
  return lay_out_arena(lifetimes);
}

}  // namespace

CpuKernels::CpuKernels(const Trace& trace, bool keeps_memory) : keeps_memory_(keeps_memory) {
  Program program = program_of(trace);
  simplify(program);
  hoist(program);
  const std::vector<Group> groups = fuse(program);
  listing_.emplace(program, groups);

  std::vector<KernelList::Loan> in_arena = temporaries_of(program, groups);
  std::vector<KernelList::Loan> loans;
  ArenaLayout arena = arena_for(in_arena);
  temporary_bytes_ = arena.bytes;
  size_t all_bytes = arena.bytes;
  for (const Buffer& it : trace.buffers) all_bytes += it.role == Buffer::kOutput ? it.bytes : 0;
  keeps_memory_ |= all_bytes <= kMaxKeptBytes;
  if (!keeps_memory_) {
    const auto is_large = [](const KernelList::Loan& it) { return it.bytes > kLargestSmallBlock; };
    std::ranges::copy_if(in_arena, std::back_inserter(loans), is_large);
    std::erase_if(in_arena, is_large);
    arena = arena_for(in_arena);
  }
  list_.emplace(program, groups, loans);
  const std::byte* first = memory_.emplace_back(Storage::make(arena.bytes, kCPU))->data();
  for (size_t i = 0; i < in_arena.size(); ++i)
    list_->bind(in_arena[i].buffer, first + arena.offsets[i]);
  for (size_t i = 0; i < trace.buffers.size(); ++i) {
    if (trace.buffers[i].storage) bind(i, *trace.buffers[i].storage);
  }
  prepare_hoisted(program, trace);
}

void CpuKernels::prepare_hoisted(Program& program, const Trace& trace) {
  hoisted_.emplace(program, fuse(program, Program::kHoisted));
  std::vector<bool> is_bound(program.buffers.size());
  for (const Program::Call& call : program.calls) {
    for (const Program::Operand& it : call.operands) {
      if (call.fate != Program::kHoisted || it.is_absent() || is_bound[it.buffer]) continue;
      is_bound[it.buffer] = true;
      const Storage* storage =
          it.buffer < trace.buffers.size() ? trace.buffers[it.buffer].storage.get() : nullptr;
      if (storage != nullptr) {
        packed_.push_back({storage, 0});
      } else {
        storage = memory_.emplace_back(Storage::make(program.buffers[it.buffer].bytes, kCPU)).get();
      }
      hoisted_->bind(it.buffer, storage->data());
      bind(it.buffer, *storage);
    }
  }
}

void CpuKernels::run(uint32_t& running) {
  bool is_fresh = std::exchange(has_run_hoisted_, true);
  for (auto& [weight, version] : packed_) {
    is_fresh &= std::exchange(version, weight->version()) == weight->version();
  }
  if (!is_fresh) hoisted_->run(running);
  list_->run(running);
}

}  // namespace spoolgrad::detail
