#include <spoolgrad/autograd/capture.h>

#include <atomic>
#include <list>
#include <ostream>
#include <string>

#include "autograd/src/capture/plan.h"
#include "autograd/src/capture/recorder.h"
#include "core/src/log.h"

// Decides what a call of a captured step does: replay a plan, record one, or just run the step.

namespace spoolgrad::detail {
namespace {

constexpr size_t kMostPlans = 8;
// A warning follows this many calls in a row that cannot be replayed, or that find no plan.
constexpr int kPatienceWithObstacles = 3;
constexpr int kPatienceWithChanges = 32;

void check_arguments(TensorList arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    SPOOLGRAD_CHECK(!arguments[i].defined() || !arguments[i].requires_grad(), "capture: argument ",
                    i, " requires grad, but no gradient can leave a captured step; pass it with ",
                    "detach(), or let the step refer to it");
  }
}

// Leaves each result with no history, and with memory that nothing else can write.
void separate(StepResults& results) {
  for (Tensor& result : results) {
    if (result.defined()) result = result.detach();
  }
  for (Tensor& result : results) {
    if (result.defined() && !is_exclusive(result)) result = result.clone();
  }
}

}  // namespace

class PlanCache::State {
 public:
  void call(Body body, void* step, TensorList arguments, StepResults& results) {
    check_arguments(arguments);
    // Another recording, a profiler or the like must see the step itself.
    if (recording() == nullptr && !is_launch_observed()) {
      if (const Turn turn(busy_); turn.is_ours)
        return replay_or_record(body, step, arguments, results);
    }
    std::vector<Tensor> handles = arguments.vec();
    body(step, handles.data(), results);
    separate(results);
  }

  int64_t replays() const { return replays_; }

  void print(std::ostream& out) {
    const Turn turn(busy_);
    if (!turn.is_ours) {
      out << "no plan to show while the step is running\n";
    } else if (plans_.empty()) {
      out << "no plan: " << (obstacle_.empty() ? "the second call records one" : obstacle_) << '\n';
    } else {
      plans_.front().print(out);
    }
  }

 private:
  /// The plans serve one call at a time. A call that finds them busy does not wait.
  struct Turn {
    explicit Turn(std::atomic<bool>& flag) : busy(flag), is_ours(!flag.exchange(true)) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (is_ours) busy.store(false, std::memory_order_release);
    }

    std::atomic<bool>& busy;
    const bool is_ours;
  };

  void replay_or_record(Body body, void* step, TensorList arguments, StepResults& results) {
    for (auto plan = plans_.begin(); plan != plans_.end(); ++plan) {
      if (!plan->prepare(arguments)) continue;
      plans_.splice(plans_.begin(), plans_, plan);
      misses_ = 0;
      replays_.store(replays_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      return plans_.front().replay(arguments, results);
    }
    record(body, step, arguments, results);
  }

  void record(Body body, void* step, TensorList arguments, StepResults& results) {
    plans_.remove_if([](const Plan& plan) { return plan.is_obsolete(); });
    const bool keeps = !skips_next_plan_;
    Recorder recorder(arguments, keeps && obstacles_ < kPatienceWithObstacles);
    recorder.listen_to([&](Tensor* copies) -> TensorList {
      body(step, copies, results);
      separate(results);
      return results;
    });
    skips_next_plan_ = false;
    if (!keeps) return;

    obstacle_ = recorder.obstacle();
    obstacles_ = obstacle_.empty() ? 0 : obstacles_ + 1;
    if (obstacle_.empty() && recorder.is_complete()) {
      if (plans_.size() == kMostPlans) plans_.pop_back();
      plans_.emplace_front(recorder.take_trace(), recorder.take_graph()).hand_out(results);
      // A call without a graph leaves gradients whose memory the next plan can have for itself.
      if (plans_.front().lacks_room()) skips_next_plan_ = true;
    }
    ++misses_;
    warn_if_stuck();
  }

  void warn_if_stuck() {
    if (has_warned_ || (obstacles_ < kPatienceWithObstacles && misses_ < kPatienceWithChanges)) {
      return;
    }
    has_warned_ = true;
    warn(str("capture: the step runs in full each time, because ",
             obstacle_.empty() ? "its shapes or outside tensors keep changing; pad the shapes to "
                                 "a few sizes, and update tensors with copy_"
                               : obstacle_));
  }

  /// The most recently used comes first.
  std::list<Plan> plans_;
  std::atomic<bool> busy_ = false;
  std::atomic<int64_t> replays_ = 0;
  /// The very first call sets things up, such as an optimizer's state, and so is unlike the rest.
  bool skips_next_plan_ = true;

  std::string obstacle_;
  int64_t obstacles_ = 0;
  int64_t misses_ = 0;
  bool has_warned_ = false;
};

PlanCache::PlanCache() : state_(std::make_unique<State>()) {}
PlanCache::~PlanCache() = default;

StepResults PlanCache::call(Body body, void* step, TensorList arguments) {
  StepResults results;
  state_->call(body, step, arguments, results);
  return results;
}

int64_t PlanCache::replays() const { return state_->replays(); }
void PlanCache::print(std::ostream& out) const { state_->print(out); }

}  // namespace spoolgrad::detail
