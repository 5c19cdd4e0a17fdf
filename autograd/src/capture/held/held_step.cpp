#include <spoolgrad/autograd/detail/held_step.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <ostream>

#include "autograd/src/capture/held/holder.h"
#include "autograd/src/capture/pointing.h"

namespace spoolgrad::detail {

class HeldStep::State {
 public:
  /// Each thread that is in the step has a holder, and so plans, of its own.
  std::unique_ptr<Holder> take_holder() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      DeviceGraph::on_shortage[DeviceGraph::kOfCapture] = give_up_memory;
      idle_.reserve(++holders_);
      return std::make_unique<Holder>(Holder::kForCapture);
    }
    std::unique_ptr<Holder> holder = std::move(idle_.back());
    idle_.pop_back();
    return holder;
  }

  void finish(std::unique_ptr<Holder> holder) {
    Flushes flushes;
    holder->finish(flushes);
    const auto compiled = std::ranges::count_if(flushes, &KernelQueue::Flush::was_compiled);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(holder));
    if (flushes.empty()) return;
    replays += compiled == 0 ? 1 : 0;
    plans += compiled;
    std::swap(last_, flushes);
  }

  void print(std::ostream& out) {
    std::unique_lock lock(mutex_);
    const Flushes flushes = last_;
    lock.unlock();
    if (flushes.empty()) {
      out << "no plan: each kernel so far was small, or used a tensor that the program has a "
             "pointer to\n";
      return;
    }
    out << "held back " << count_of(flushes) << '\n';
    print_flushes(out, flushes);
  }

  std::atomic<int64_t> replays = 0;
  std::atomic<int64_t> plans = 0;

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Holder>> idle_;
  size_t holders_ = 0;
  Flushes last_;
};

namespace {

/// Stands in for a holder until a kernel is worth one, so that a tiny step pays next to nothing.
class LazyHolder final : public KernelHolder {
 public:
  explicit LazyHolder(HeldStep::State& step) : step_(step) {}

  bool hold(const KernelCall& call) override {
    if (!holder_ && Holder::could_start_with(call)) holder_ = step_.take_holder();
    return holder_ && holder_->hold(call);
  }
  void flush(std::optional<Device> device) override {
    if (holder_) holder_->flush(device);
  }
  bool keep_spare(Storage& storage) noexcept override {
    return holder_ && holder_->keep_spare(storage);
  }
  Ref<Storage> reuse_spare(size_t bytes, Device device) override {
    return holder_ ? holder_->reuse_spare(bytes, device) : nullptr;
  }
  void finish() {
    if (holder_) step_.finish(std::move(holder_));
  }

 private:
  HeldStep::State& step_;
  std::unique_ptr<Holder> holder_;
};

}  // namespace

HeldStep::HeldStep() : state_(std::make_unique<State>()) {}
HeldStep::~HeldStep() = default;

void HeldStep::call(void (*run)(const void* closure), const void* closure) {
  // A step inside another is a part of that.
  if (KernelHolder::current() != nullptr) return run(closure);
  LazyHolder holder(*state_);
  const Pointing<KernelHolder> holding(KernelHolder::current(), &holder);
  try {
    run(closure);
  } catch (...) {
    // The step got this far, and so must its tensors. An error of theirs would have come first.
    holder.finish();
    throw;
  }
  holder.finish();
}

int64_t HeldStep::replays() const { return state_->replays; }
int64_t HeldStep::plans() const { return state_->plans; }
void HeldStep::print(std::ostream& out) const { state_->print(out); }

}  // namespace spoolgrad::detail
