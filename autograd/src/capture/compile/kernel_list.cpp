#include "autograd/src/capture/compile/kernel_list.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "autograd/src/capture/compile/cpu_run.h"
#include "autograd/src/capture/compile/gpu_run.h"
#include "autograd/src/capture/compile/listing.h"
#include "autograd/src/capture/compile/timed_step.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/convolution.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/kernels/norm.h"

namespace spoolgrad::detail {
namespace {

template <class Run, class Head>
void run_head(const void* erased, Pointers data) {
  const Run& run = *static_cast<const Run*>(erased);
  cpu::run_with_epilogue(*static_cast<const Head*>(run.arguments), data, run.members);
}

template <class Run>
void run_sum(const void* erased, Pointers data) {
  const Run& run = *static_cast<const Run*>(erased);
  cpu::sum_of_run(*static_cast<const kernels::Reduce*>(run.arguments), data, run.members,
                  run.terms);
}

template <class Run>
void run_alone(const void* erased, Pointers /*data*/) {
  static_cast<const Run*>(erased)->members.run();
}

template <class Run>
auto function_of(const Group& group, KernelKind outermost) {
  if (!group.has_head) return group.has_sum ? run_sum<Run> : run_alone<Run>;
  if (outermost == KernelKind::kProduct) return run_head<Run, kernels::MatrixProduct>;
  if (outermost == KernelKind::kNorm) return run_head<Run, kernels::Norm>;
  return run_head<Run, kernels::Convolution>;
}

}  // namespace

KernelList::KernelList(const Program& program, const std::vector<Group>& groups,
                       const std::vector<Loan>& loans)
    : addresses_(program.buffers.size()) {
  std::multimap<size_t, Borrowed*> starts;
  std::multimap<size_t, Borrowed*> ends;
  for (const Loan& loan : loans) {
    Borrowed* borrowed = &borrowed_.emplace_back(Borrowed{this, loan, nullptr});
    starts.emplace(loan.first, borrowed);
    ends.emplace(loan.last, borrowed);
  }
  loops_.reserve(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    while (const auto next = starts.extract(i)) add_borrowing(*next.mapped(), /*is_start=*/true);
    if (!groups[i].is_fused()) {
      add_single(program, program.calls[groups[i].calls[0]]);
    } else {
      program.device.is_cpu() ? add_cpu_run(program, groups[i]) : add_gpu_run(program, groups[i]);
      items_.back().call.name = run_names_.emplace_back(name_of_run(program, groups[i])).c_str();
    }
    while (const auto next = ends.extract(i)) add_borrowing(*next.mapped(), /*is_start=*/false);
  }
  take_arguments(program);
}

void KernelList::add_single(const Program& program, const Program::Call& call) {
  const std::optional<kernels::FlatLoop> loop = as_flat_loop(program, call);
  const std::optional<Tileable> elements = loop ? as_tileable(program, call) : std::nullopt;
  if (!loop || !elements || elements->positions >= kernels::kFewestToFuse) {
    add_item(program, call).call.arguments = copy_of_arguments(call);
    return;
  }
  ShortLoop& added = loops_.emplace_back(
      ShortLoop{loop->function, static_cast<int32_t>(elements->positions), loop->repeated, {}});
  loop_names_.push_back(call.name);
  for (size_t k = 0; k < call.operands.size(); ++k) {
    if (call.operands[k].is_absent())
      added.operands[k] = const_cast<void*>(copy_of_number(call, k));
    refer(static_cast<void*>(&added.operands[k]), call.operands[k]);
  }
}

void KernelList::add_cpu_run(const Program& program, const Group& group) {
  const CpuRun layout(program, group);
  Run& run = runs_.emplace_back(Run{layout.outline(), nullptr, {}});
  run.members.members.reserve(layout.members().size());
  for (const uint32_t position : layout.members()) {
    const Program::Call& call = program.calls[position];
    kernels::FusedRun::Member& member = run.members.members.emplace_back(layout.member(call));
    if (member.part != nullptr) member.arguments = copy_of_arguments(call);
    for (size_t k = 0; k < call.operands.size(); ++k) {
      kernels::FusedRun::Place& place = member.places[k];
      if (!place.in_scratch) refer(&place.first, call.operands[k]);
      if (call.operands[k].is_absent() && member.part == nullptr) {
        place.first = reinterpret_cast<uintptr_t>(copy_of_number(call, k));
      }
    }
  }

  Program::Call outermost = program.calls[group.has_sum ? group.calls.back() : group.calls[0]];
  if (group.has_sum) {
    const ScalarType dtype = program.arguments_of<kernels::Reduce>(outermost).input;
    const Program::Operand terms = std::exchange(outermost.operands[kernels::Reduce::kInput], {});
    run.terms = layout.place_of(terms, static_cast<int64_t>(elementSize(dtype)), false);
    if (!run.terms.in_scratch) refer(&run.terms.first, terms);
  }
  if (group.has_head || group.has_sum) {
    run.arguments = copy_of_arguments(outermost);
  } else {
    outermost.operands.clear();
  }
  outermost.kernel = function_of<Run>(group, outermost.kind);
  add_item(program, outermost).call.arguments = &run;
}

void KernelList::add_gpu_run(const Program& program, const Group& group) {
  using kernels::FusedMaps;
  GpuRun run(program);
  for (const uint32_t position : group.calls) {
    const Program::Call& call = program.calls[position];
    run.try_to_add(call, as_tileable(program, call).value_or(Tileable{}));
  }
  run.keep_in_registers(group.locals);

  auto* kernel = new (new_arguments(sizeof(FusedMaps))) FusedMaps(run.kernel());
  Program::Call whole = program.calls[group.calls[0]];
  whole.operands.clear();
  for (const auto& [operand, first_byte] : run.sources()) {
    FusedMaps::Place& place = kernel->places[whole.operands.size()];
    if (place.kind == FusedMaps::kNumber) {
      argument_copies_.push_back({place.number, first_byte, elementSize(kernel->compute)});
    }
    whole.operands.push_back(operand);
  }
  if constexpr (kHasCuda) whole.kernel = call_kernel<&cuda::run<FusedMaps>, FusedMaps>;
  add_item(program, whole).call.arguments = kernel;
}

void KernelList::add_borrowing(Borrowed& borrowed, bool is_start) {
  const auto take = [](const void* erased, Pointers /*data*/) {
    auto& [list, loan, storage] = *static_cast<Borrowed*>(const_cast<void*>(erased));
    storage = Storage::make(loan.bytes, kCPU);
    list->bind(loan.buffer, storage->data());
  };
  const auto give_back = [](const void* erased, Pointers /*data*/) {
    static_cast<Borrowed*>(const_cast<void*>(erased))->storage = nullptr;
  };
  const uint32_t number = items_.empty() ? 0 : items_.back().number;
  items_.push_back(
      {loops_.size(), number, {nullptr, is_start ? take : give_back, &borrowed, 0, {}}, nullptr});
}

KernelList::Item& KernelList::add_item(const Program& program, const Program::Call& call) {
  std::vector<Operand>& operands = operands_.emplace_back(call.operands.size());
  for (size_t k = 0; k < operands.size(); ++k) refer(&operands[k].byte_offset, call.operands[k]);
  const KernelCall ready{call.name, call.kernel, nullptr, call.bytes, operands, program.device};
  return items_.emplace_back(Item{loops_.size(), call.number, ready, call.generator});
}

void* KernelList::new_arguments(size_t bytes) {
  return arguments_.emplace_back(bytes / sizeof(Element) + 1).data();
}

const void* KernelList::copy_of_arguments(const Program::Call& call) {
  const size_t whole = is_elementwise(call.kind) ? sizeof(kernels::Map) : call.bytes;
  static_assert(sizeof(kernels::Map) >= sizeof(kernels::Copy));
  void* copy = new_arguments(whole);
  argument_copies_.push_back({copy, call.first_byte, call.bytes});
  return copy;
}

const void* KernelList::copy_of_number(const Program::Call& call, size_t operand) {
  Element* copy = &numbers_.emplace_back();
  argument_copies_.push_back({copy, first_byte_of_number(call, operand), sizeof(Element)});
  return copy;
}

void KernelList::refer(void* word, const Program::Operand& operand) {
  if (!operand.is_absent()) addresses_[operand.buffer].push_back({word, operand.offset});
}

void KernelList::bind(size_t buffer, const std::byte* address) {
  for (const auto& [word, offset] : addresses_[buffer]) {
    const uintptr_t value = reinterpret_cast<uintptr_t>(address) + offset;
    std::memcpy(word, &value, sizeof(value));
  }
}

void KernelList::take_arguments(const Program& program) {
  for (const auto& [to, first_byte, bytes] : argument_copies_) {
    std::memcpy(to, &program.arguments[first_byte], bytes);
  }
}

void KernelList::run(uint32_t& running) {
  try {
    any_observer(&Observer::times_plans) ? run_steps<true>(running) : run_steps<false>(running);
  } catch (...) {
    for (Borrowed& borrowed : borrowed_) borrowed.storage = nullptr;
    throw;
  }
}

template <bool kIsTimed>
void KernelList::run_steps(uint32_t& running) const {
  size_t next_loop = 0;
  const auto run_loops = [&](size_t end) {
    for (; next_loop < end; ++next_loop) {
      const TimedStep timed(kIsTimed ? loop_names_[next_loop] : nullptr, kCPU);
      loops_[next_loop].run();
    }
  };
  for (const auto& [loops_end, number, call, generator] : items_) {
    run_loops(loops_end);
    running = number;
    std::unique_lock<std::recursive_mutex> lock;
    if (generator != nullptr) lock = std::unique_lock(*generator);
    const TimedStep timed(kIsTimed ? call.name : nullptr, call.device);
    call.run_at_once();
  }
  run_loops(loops_.size());
}

}  // namespace spoolgrad::detail
