#include "autograd/src/capture/held/queue_plan.h"

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "autograd/src/capture/compile/timed_step.h"
#include "core/src/fields.h"
#include "core/src/generator_impl.h"
#include "ops/src/kernels/copy.h"
#include "ops/src/kernels/fused_maps.h"
#include "ops/src/kernels/map.h"

namespace spoolgrad::detail {
namespace {

// A step's new tensors take turns at a few addresses, as long as the last results are still in use.
constexpr size_t kMaxRecordings = 4;

// Program::arguments_of() would copy them, which takes longer than all the rest.
template <class Kernel>
const Kernel& view_of_arguments(const Program& program, const Program::Call& call) {
  return *reinterpret_cast<const Kernel*>(&program.arguments[call.first_byte]);
}

uint64_t code_of(ScalarType dtype) { return static_cast<uint64_t>(dtype); }

void write_loops(const kernels::LoopPlan& plan, Words& words) {
  for (int dim = 0; dim < plan.dims; ++dim) {
    words.push_back(plan.sizes[dim]);
    for (int k = 0; k < plan.operand_count; ++k) words.push_back(plan.strides[dim][k]);
  }
}

void write_fields(const Program& program, const Program::Call& call, Words& words) {
  Fields fields;
  call.describe(&program.arguments[call.first_byte], fields);
  fields.append_bits(words);
}

// Elementwise calls are the most frequent by far, and so get a quicker way than their fields.
void write_shape(const Program& program, const Program::Call& call, Words& words) {
  if (call.kind == KernelKind::kMap) {
    const auto& map = view_of_arguments<kernels::Map>(program, call);
    uint64_t word = kernels::FusedMaps::code_of(map.formula, map.part) << 8 | code_of(map.compute);
    for (size_t k = 0; k < call.operands.size(); ++k) word = word << 8 | code_of(map.dtypes[k]);
    words.push_back(word);
    write_loops(map.plan, words);
  } else if (call.kind == KernelKind::kCopy) {
    const auto& copy = view_of_arguments<kernels::Copy>(program, call);
    words.push_back(code_of(copy.to) << 16 | code_of(copy.from) << 8 | copy.initialises);
    write_loops(copy.plan, words);
  } else if (program.device.is_cpu()) {
    write_fields(program, call, words);
  }
}

// All that a graph would keep of a program, besides its signature.
void write_binding(const Program& program, const std::vector<std::byte*>& addresses, Words& words) {
  words = {cuda::allow_tf32(), cuda::benchmark()};
  for (std::byte* address : addresses) words.push_back(reinterpret_cast<uintptr_t>(address));
  for (const Program::Call& call : program.calls) {
    if (!is_elementwise(call.kind)) write_fields(program, call, words);
    for (size_t k = 1; is_elementwise(call.kind) && k < call.operands.size(); ++k) {
      if (!call.operands[k].is_absent()) continue;
      uint64_t number[sizeof(Element) / sizeof(uint64_t)];
      std::memcpy(number, &program.arguments[first_byte_of_number(call, k)], sizeof(number));
      words.insert(words.end(), std::begin(number), std::end(number));
    }
  }
}

/// The plans that may have graphs on a GPU. Its turn guards the set, and their recordings.
std::set<QueuePlan*>& plans_on(Device gpu) {
  static auto* const all = new std::array<std::set<QueuePlan*>, INT8_MAX + 1>;
  return (*all)[gpu.index()];
}

}  // namespace

void write_signature(const Program& program, Words& signature) {
  signature = {static_cast<uint64_t>(get_num_threads())};
  for (const Program::Buffer& buffer : program.buffers) {
    signature.push_back(buffer.bytes);
    signature.push_back(uint64_t{buffer.memory} << 1 | buffer.is_kept);
  }
  for (const Program::Call& call : program.calls) {
    signature.push_back(reinterpret_cast<uintptr_t>(call.kernel));
    signature.push_back(reinterpret_cast<uintptr_t>(call.name));
    signature.push_back(uint64_t{call.number} << 32 | call.bytes << 12 | call.operands.size());
    for (const Program::Operand& it : call.operands) {
      signature.push_back(uint64_t{it.buffer} << 8 | static_cast<uint64_t>(it.access));
      if (!it.is_absent()) signature.push_back(it.offset);
    }
    write_shape(program, call, signature);
  }
}

QueuePlan::QueuePlan(Program program) : device_(program.device) {
  simplify(program);
  const std::vector<Group> groups = fuse(program);
  list_ = std::make_unique<KernelList>(program, groups);
  listing_ = std::make_shared<Listing>(program, groups);
  if (device_.is_cuda()) plans_on(device_).insert(this);
}

QueuePlan::~QueuePlan() {
  if (device_.is_cpu()) return;
  const std::lock_guard turn(cuda::turn_at(device_));
  plans_on(device_).erase(this);
}

void QueuePlan::drop_graphs(Device full) {
  for (QueuePlan* plan : plans_on(full)) {
    plan->recordings_.clear();
    plan->last_benchmark_.reset();
  }
}

// The first run makes no graph: the program may never come again, and a kernel may have to time its
// algorithms.
void QueuePlan::run(const Program& program, const std::vector<std::byte*>& addresses,
                    bool may_use_graph, uint32_t& running) {
  const bool wants_graph = device_.is_cuda() && may_use_graph && listing_->steps() > 1;
  const bool has_run = std::exchange(last_benchmark_, cuda::benchmark()) == cuda::benchmark();
  if (has_run && wants_graph) {
    if (const std::shared_ptr<KernelGraph> graph = graph_for(program, addresses)) {
      const TimedStep timed("CUDA Graph", device_);
      return graph->launch();
    }
  }
  bind(program, addresses);
  list_->run(running);
}

void QueuePlan::bind(const Program& program, const std::vector<std::byte*>& addresses) {
  list_->take_arguments(program);
  for (size_t i = 0; i < addresses.size(); ++i) list_->bind(i, addresses[i]);
}

std::shared_ptr<KernelGraph> QueuePlan::graph_for(const Program& program,
                                                  const std::vector<std::byte*>& addresses) {
  write_binding(program, addresses, binding_);
  const auto found = std::ranges::find(recordings_, binding_, &Recording::binding);
  if (found != recordings_.end()) {
    recordings_.splice(recordings_.begin(), recordings_, found);
    return found->graph;
  }
  std::shared_ptr<KernelGraph> graph;
  if (recordings_.size() == kMaxRecordings) {
    graph = std::move(recordings_.back().graph);
    recordings_.pop_back();
  }
  bind(program, addresses);
  try {
    if (!graph) graph = KernelGraph::make(device_);
    graph->record([this] {
      const Unobserved nothing_runs_yet;
      uint32_t running = 0;
      list_->run(running);
    });
  } catch (const Error&) {
    // A graph needs memory of its own. Nothing has run, so the kernels can still go one by one.
    return nullptr;
  }
  recordings_.push_front({binding_, graph});
  return graph;
}

}  // namespace spoolgrad::detail
