#include "autograd/src/capture/held/kernel_queue.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "autograd/src/capture/pointing.h"
#include "core/src/generator_impl.h"
#include "ops/src/kernels/copy.h"

namespace spoolgrad::detail {
namespace {

// These bound a queue's own memory, and that of its plans.
constexpr size_t kMaxCalls = 1 << 14;
constexpr size_t kMaxPlannedCalls = 1 << 16;
constexpr size_t kMaxPlans = 512;
constexpr size_t kMaxLoggedFlushes = 1 << 12;

/// Where any thread finds an open queue, by the number that storages are marked with.
struct Slot {
  std::atomic<bool> is_taken = false;
  std::recursive_mutex mutex;
  KernelQueue* queue = nullptr;
};

Slot& slot(int number) {
  static auto* const all = new std::array<Slot, QueueMarks::kMaxQueues>;
  return (*all)[number];
}

}  // namespace

/// Always the GPU's turn first: a thread that draws random numbers or traces has that already.
class KernelQueue::Lock {
 public:
  Lock(int number, Device device) {
    if (device.is_cuda()) turn_ = std::unique_lock(cuda::turn_at(device));
    slot_ = std::unique_lock(slot(number).mutex);
  }

 private:
  std::unique_lock<std::recursive_mutex> turn_;
  std::unique_lock<std::recursive_mutex> slot_;
};

// A sample will do, since the whole signature is compared anyway.
size_t KernelQueue::Hash::operator()(const Words& words) const {
  constexpr size_t kSamples = 256;
  uint64_t hash = words.size();
  for (size_t i = 0; i < words.size(); i += words.size() / kSamples + 1)
    hash = hash * 31 + words[i];
  return static_cast<size_t>(hash);
}

bool KernelQueue::open(bool may_use_graph) {
  KernelHolder::run_queues_of = [](Storage& storage, Access access) {
    run_queues_of(storage, access, 0);
  };
  for (int number = 0; number < QueueMarks::kMaxQueues; ++number) {
    if (slot(number).is_taken || slot(number).is_taken.exchange(true)) continue;
    const std::lock_guard lock(slot(number).mutex);
    slot(number).queue = this;
    number_ = number;
    owner_ = std::this_thread::get_id();
    may_use_graph_ = may_use_graph;
    flushes_.clear();
    return true;
  }
  return false;
}

std::vector<KernelQueue::Flush>& KernelQueue::close() {
  Slot& own = slot(number_);
  const std::lock_guard lock(own.mutex);
  own.queue = nullptr;
  own.is_taken = false;
  number_ = -1;
  return flushes_;
}

void KernelQueue::run_queues_of(Storage& storage, Access access, uint64_t except) {
  QueueMarks& marks = storage.queues();
  while (marks.forbid(access)) {
    const uint64_t others = marks.queues() & ~except;
    if (others == 0) return;
    const int number = std::countr_zero(others);
    const Lock lock(number, storage.device());
    // Its own thread may have been quicker.
    if (marks.has(number)) slot(number).queue->run_for_any_thread();
  }
}

void KernelQueue::flush_all(Device gpu) {
  for (int number = 0; number < QueueMarks::kMaxQueues; ++number) {
    const std::lock_guard lock(slot(number).mutex);
    KernelQueue* queue = slot(number).queue;
    if (queue != nullptr && queue->device() == gpu) queue->run_for_any_thread();
  }
}

bool KernelQueue::conflicts_with(const KernelCall& call) const {
  return std::ranges::any_of(call.operands, [&](const Operand& it) {
    return it.storage != nullptr && it.storage->queues().has(number_) &&
           it.storage->queues().forbid(it.access);
  });
}

void KernelQueue::add(const KernelCall& call, size_t number) {
  // Before the lock, or two threads could wait for each other.
  for (const Operand& it : call.operands) {
    if (it.storage != nullptr) run_queues_of(*it.storage, it.access, uint64_t{1} << number_);
  }
  const Lock lock(number_, device());
  FloatingPointMode mode = {};
  mode.read();
  if (error_ || program_.calls.size() == kMaxCalls || mode != mode_) flush();
  if (!std::exchange(is_busy_, true)) {
    ++busy_queues;
    first_number_ = number;
    mode_ = mode;
  }

  SmallVector<Program::Operand, 5> operands;
  for (const auto& [storage, offset, access] : call.operands) {
    operands.push_back(
        {storage != nullptr ? buffer_of(*storage) : Program::kAbsent, access, offset});
    if (storage == nullptr) continue;
    storage->queues().add(number_, access);
    if (access != Access::kRead) is_written_[program_.memory_of(operands.back())] = true;
  }
  program_.add(call, static_cast<uint32_t>(number - first_number_)).operands = std::move(operands);
}

uint32_t KernelQueue::buffer_of(Storage& storage) {
  const auto [known, is_new] = buffers_.try_emplace(&storage, 0);
  if (is_new) known->second = add_buffer(storage.bytes(), &storage, storage.data());
  return known->second;
}

uint32_t KernelQueue::add_buffer(size_t bytes, Storage* storage, std::byte* address) {
  storages_.push_back(storage);
  addresses_.push_back(address);
  is_written_.push_back(false);
  return program_.add_buffer(bytes);
}

bool KernelQueue::keep_spare(Storage& storage) noexcept {
  const std::lock_guard lock(slot(number_).mutex);
  if (storage.queues().queues() != uint64_t{1} << number_) return false;
  if (device().is_cpu() && storage.bytes() <= kLargestSmallBlock) return false;
  try {
    spares_.emplace(storage.bytes(), &storage);
  } catch (const OutOfMemory&) {
    return false;
  }
  spare_bytes_ += storage.bytes();
  return storage.queues().note_death();
}

Ref<Storage> KernelQueue::reuse_spare(size_t bytes) {
  const Lock lock(number_, device());
  const auto [begin, end] = spares_.equal_range(bytes);
  if (is_running_ || begin == end) {
    passed_over_bytes_ += spares_.empty() ? 0 : bytes;
    if (should_free_spares()) flush();
    return nullptr;
  }
  Storage* storage = spares_.extract(std::prev(end)).mapped();
  spare_bytes_ -= bytes;
  uint32_t& buffer = buffers_.at(storage);
  const uint32_t old = std::exchange(buffer, add_buffer(bytes, storage, storage->data()));
  program_.buffers[buffer].memory = program_.buffers[buffer].start = program_.buffers[old].memory;
  program_.buffers[old].is_kept = false;
  storages_[old] = nullptr;
  return storage->revive(number_);
}

// A plain call might have made the new tensors from the memory of the spares. On a GPU a flush
// costs another graph, and on the CPU the end of a run, so a little is tolerated: a mask, for
// example.
bool KernelQueue::should_free_spares() const {
  if (device().is_cuda()) return spare_bytes_ > size_t{64} << 20;
  return std::min(passed_over_bytes_, spare_bytes_) > std::max<size_t>(256 << 10, spare_bytes_ / 4);
}

void KernelQueue::flush() {
  const Lock lock(number_, device());
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  run();
}

// The step's own thread must hear of an error too, since its tensors were not computed.
void KernelQueue::run_for_any_thread() {
  try {
    run();
  } catch (...) {
    if (std::this_thread::get_id() != owner_) error_ = std::current_exception();
    throw;
  }
}

void KernelQueue::run() {
  if (!is_busy_ || is_running_) return;
  struct Running {
    ~Running() {
      own_mode.apply();
      queue.release();
    }
    KernelQueue& queue;
    FloatingPointMode own_mode = {};
  } running_here{*this};
  running_here.own_mode.read();
  mode_.apply();
  is_running_ = true;
  // A GPU that runs out of memory asks for a flush. That must not come between these kernels, least
  // of all while they are being recorded.
  const Pointing<KernelHolder> no_flush(KernelHolder::current(), nullptr);
  uint32_t running = 0;
  try {
    run_plan(running);
  } catch (const Error&) {
    initialise_from(running);
    throw;
  }
}

void KernelQueue::run_plan(uint32_t& running) {
  for (size_t i = 0; i < storages_.size(); ++i) {
    if (storages_[i] != nullptr) program_.buffers[i].is_kept = !storages_[i]->queues().is_dead();
  }
  give_reads_own_buffers();
  write_signature(program_, signature_);
  auto plan = plans_.find(signature_);
  const bool is_new = plan == plans_.end();
  if (is_new) {
    planned_calls_ += program_.calls.size();
    if (planned_calls_ > kMaxPlannedCalls || plans_.size() == kMaxPlans) {
      plans_.clear();
      planned_calls_ = program_.calls.size();
    }
    plan = plans_.emplace(signature_, program_).first;
  }
  if (flushes_.size() < kMaxLoggedFlushes) {
    flushes_.push_back({first_number_, plan->second.listing(), is_new});
  }
  plan->second.run(program_, addresses_, may_use_graph_, running);
}

// Where in a buffer that it never writes a program reads is then an address, and so needs no new
// plan: a batch may be any slice of a data set. Nor does it matter how large that is.
void KernelQueue::give_reads_own_buffers() {
  for (Program::Call& call : program_.calls) {
    for (Program::Operand& it : call.operands) {
      if (it.is_absent() || it.offset == 0 || is_written_[program_.memory_of(it)]) continue;
      it = {add_buffer(0, nullptr, addresses_[it.buffer] + it.offset), it.access, 0};
    }
  }
}

// As after a failed check on a GPU, later kernels do nothing, except those that make state which
// the program takes to be there.
void KernelQueue::initialise_from(uint32_t failed) {
  for (const Program::Call& call : program_.calls) {
    if (call.number < failed || call.kind != KernelKind::kCopy) continue;
    const auto copy = program_.arguments_of<kernels::Copy>(call);
    if (!copy.initialises || !program_.buffers[call.operands[0].buffer].is_kept) continue;
    SmallVector<Operand, 2> operands;
    for (const Program::Operand& it : call.operands) {
      operands.push_back(Operand::at(it.is_absent() ? nullptr : addresses_[it.buffer] + it.offset));
    }
    KernelCall{call.name, call.kernel, &copy, sizeof(copy), operands, device()}.run_at_once();
  }
}

void KernelQueue::release() noexcept {
  for (Storage* storage : storages_) {
    if (storage != nullptr && storage->queues().remove(number_)) storage->free();
  }
  program_.buffers.clear();
  program_.calls.clear();
  program_.arguments.clear();
  storages_.clear();
  addresses_.clear();
  is_written_.clear();
  buffers_.clear();
  spares_.clear();
  spare_bytes_ = passed_over_bytes_ = 0;
  is_busy_ = is_running_ = false;
  --busy_queues;
}

}  // namespace spoolgrad::detail
