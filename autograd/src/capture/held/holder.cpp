#include "autograd/src/capture/held/holder.h"

#include <algorithm>
#include <exception>
#include <ostream>

namespace spoolgrad::detail {
namespace {

// Small kernels are held only to keep a run in one piece, as between a mean and what uses it.
constexpr int kMaxSmallInARow = 16;

// Whoever has a pointer can read or write there at any time, and no flush would come first.
bool is_out_of_sight(const Operand& operand) {
  const Storage* storage = operand.storage;
  if (storage == nullptr) return true;
  if (storage->is_borrowed() || storage->is_pinned()) return false;
  return operand.access == Access::kRead ? !storage->is_exposed() : !storage->has_known_address();
}

bool may_hold(const KernelCall& call) {
  return !call.transfers && call.kind != KernelKind::kSetting &&
         std::ranges::all_of(call.operands, is_out_of_sight) &&
         !any_observer(&Observer::times_launches) && !any_observer(&Observer::checks_values);
}

}  // namespace

std::string count_of(const Flushes& flushes) {
  size_t kernels = 0;
  size_t steps = 0;
  for (const KernelQueue::Flush& flush : flushes) {
    kernels += flush.listing->kernels();
    steps += flush.listing->steps();
  }
  return count_of(kernels, steps);
}

void print_flushes(std::ostream& out, const Flushes& flushes, const Listing::Shapes& shapes) {
  for (size_t i = 0; i < flushes.size(); ++i) {
    if (flushes.size() > 1) out << str("plan ", i + 1, ":\n");
    flushes[i].listing->print(out, flushes[i].first, shapes);
  }
}

bool Holder::could_start_with(const KernelCall& call) {
  return call.is_large || call.device.is_cuda();
}

// On a GPU every launch costs more than holding it, and a check throws only later anyway. On the
// CPU a kernel that can throw never waits, so its error comes from the very operation.
bool Holder::is_worth_holding(const KernelCall& call) {
  if (could_start_with(call)) {
    small_in_a_row_ = 0;
    return true;
  }
  if (!is_fusable(call.kind)) return false;
  const KernelQueue* queue = open_queue(kCPU);
  return queue != nullptr && queue->conflicts_with(call) && ++small_in_a_row_ <= kMaxSmallInARow;
}

bool Holder::hold(const KernelCall& call) {
  const bool is_on_gpu = call.device.is_cuda();
  if (purpose_ == kForTracer && call.device != traced_gpu_) return false;
  if (!is_worth_holding(call) || !may_hold(call)) {
    // A failed check stops the kernels after it and no others, so a GPU keeps their order.
    if (is_on_gpu && call.kind != KernelKind::kSetting) {
      flush(call.device);
      ++numbered_;
    }
    return false;
  }
  auto queue = std::ranges::find(queues_, call.device, &KernelQueue::device);
  if (queue == queues_.end()) queue = queues_.emplace(queues_.end(), call.device);
  if (!queue->is_open() && !queue->open(/*may_use_graph=*/purpose_ == kForCapture)) return false;
  // No run reaches across a product, and short queues share their plans among layers.
  if (!is_on_gpu && is_head(call.kind)) queue->flush();
  queue->add(call, numbered_++);
  return true;
}

KernelQueue* Holder::open_queue(Device device) {
  const auto queue = std::ranges::find(queues_, device, &KernelQueue::device);
  return queue != queues_.end() && queue->is_open() ? &*queue : nullptr;
}

void Holder::flush(std::optional<Device> device) {
  for (KernelQueue& queue : queues_) {
    if (queue.is_open() && device.value_or(queue.device()) == queue.device()) queue.flush();
  }
}

bool Holder::keep_spare(Storage& storage) noexcept {
  KernelQueue* queue = open_queue(storage.device());
  return queue != nullptr && queue->keep_spare(storage);
}

Ref<Storage> Holder::reuse_spare(size_t bytes, Device device) {
  KernelQueue* queue = open_queue(device);
  return queue != nullptr ? queue->reuse_spare(bytes) : nullptr;
}

void Holder::finish(Flushes& flushes) {
  std::exception_ptr first_error;
  flushes.clear();
  numbered_ = 0;
  for (KernelQueue& queue : queues_) {
    if (!queue.is_open()) continue;
    try {
      queue.flush();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
    const Flushes& own = queue.close();
    flushes.insert(flushes.end(), own.begin(), own.end());
  }
  if (first_error) std::rethrow_exception(first_error);
}

void give_up_memory(Device full) {
  QueuePlan::drop_graphs(full);
  flush_own_kernels(full);
}

}  // namespace spoolgrad::detail
