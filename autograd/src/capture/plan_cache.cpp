#include <spoolgrad/autograd/detail/plan_cache.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <ostream>
#include <set>
#include <string>

#include "autograd/src/capture/compare.h"
#include "autograd/src/capture/plan.h"
#include "autograd/src/capture/pointing.h"
#include "autograd/src/capture/tracer.h"
#include "core/src/log.h"

// Decides what a call under capture_static does: replay a plan, check one, trace a new one, or just
// run the step.

namespace spoolgrad::detail {
namespace {

constexpr size_t kMaxPlans = 8;
// A warning follows this many calls in a row that cannot be replayed, or that find no plan.
constexpr int kPatienceWithObstacles = 3;
constexpr int kPatienceWithChanges = 32;

void check_arguments(TensorList arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    SPOOLGRAD_REQUIRE(!arguments[i].defined() || !arguments[i].requires_grad(), "capture_static",
                      "tensor argument ", i, " requires grad, but no gradient can ",
                      "leave the step; pass it with detach(), or use capture()");
  }
}

size_t bytes_of(TensorList arguments) {
  size_t bytes = 0;
  for (const Tensor& argument : arguments) bytes += argument.defined() ? argument.nbytes() : 0;
  return bytes;
}

// Runs the step, and leaves each result with no history, and with memory that nothing else can
// write.
void run_in_full(const StepCall& call, const Tensor* arguments, StepResults& results) {
  call.run(arguments, results);
  for (Tensor& result : results) {
    if (result.defined()) result = result.detach();
  }
  for (Tensor& result : results) {
    if (result.defined() && !is_exclusive(result)) result = result.clone();
  }
}

// A profiler that times plans is the one observer that need not see the step itself.
bool is_step_watched() {
  for (const Observer* each = Observer::first(); each != nullptr; each = each->next()) {
    if (!each->times_plans()) return true;
  }
  return false;
}

/// When a plan is compared with the step: at its first uses, and then after 2, 4, 8 and so on
/// replays. Checks are thus an odd number of calls apart, so they eventually catch something that a
/// step does only at every fourth or eighth call. A long gap ends in several checks in a row, which
/// catch longer cycles and advance any counter in the step's C++.
class CheckSchedule {
 public:
  explicit CheckSchedule(StaticCaptureOptions options)
      : owed_(options.first_checks), gap_(options.later_checks ? 2 : INT64_MAX) {}

  bool is_due() const { return owed_ > 0; }
  void ask_for_check() { owed_ = std::max<int64_t>(owed_, 1); }
  void count_check() { --owed_; }
  void count_replay() {
    if (++replays_ < gap_) return;
    owed_ = std::clamp<int64_t>(gap_ / kReplaysPerCheck, 1, kMaxChecksInARow);
    replays_ = 0;
    gap_ *= 2;
  }

 private:
  static constexpr int64_t kReplaysPerCheck = 64;
  static constexpr int64_t kMaxChecksInARow = 64;

  int64_t owed_;
  int64_t gap_;
  int64_t replays_ = 0;
};

}  // namespace

class PlanCache::State {
 public:
  explicit State(StaticCaptureOptions options) : options_(options) {
    SPOOLGRAD_REQUIRE(options.first_checks >= 0, "capture_static", "first_checks is ",
                      options.first_checks, " but must be 0 or more");
    const std::lock_guard lock(all().mutex);
    all().states.insert(this);
    DeviceGraph::on_shortage[DeviceGraph::kOfCaptureStatic] = drop_all_graphs;
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    const std::lock_guard lock(all().mutex);
    all().states.erase(this);
  }

  void call(const StepCall& call, StepResults& results) {
    check_arguments(call.tensors);
    if (!is_step_watched()) {
      const Turn turn(busy_);
      if (turn.is_ours && !is_promise_broken_ && bytes_of(call.tensors) < too_many_bytes_ &&
          !sits_out_call()) {
        const Pointing<State> in_use(on_this_thread, this);
        // It may be inside a step of capture().
        flush_own_kernels();
        const Pointing<KernelHolder> at_once(KernelHolder::current(), nullptr);
        try {
          return use_plans(call, results);
        } catch (const OutOfMemory&) {
          if (bytes_of(call.tensors) > 0) too_many_bytes_ = bytes_of(call.tensors);
          throw;
        }
      }
    }
    run_in_full(call, call.tensors.data(), results);
  }

  int64_t replays() const { return replays_; }
  int64_t checks() const { return checks_; }

  void print(std::ostream& out) {
    const Turn turn(busy_);
    if (!turn.is_ours) {
      out << "no plan to show while the step is running\n";
    } else if (plans_.empty() || plans_.front().plan.has_lost_graph()) {
      out << "no plan: " << (obstacle_.empty() ? "the second call traces one" : obstacle_) << '\n';
    } else {
      plans_.front().plan.print(out);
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

  struct CachedPlan {
    CachedPlan(Tracer& tracer, const StepCall& call, StaticCaptureOptions options)
        : plan(tracer.take_trace(), tracer.take_graph(), options),
          numbers(call.numbers),
          checks(options) {}

    Plan plan;
    StepCall::Numbers numbers;
    CheckSchedule checks;
  };

  struct AllStates {
    std::mutex mutex;
    std::set<State*> states;
  };
  static AllStates& all() {
    static auto* const only = new AllStates;
    return *only;
  }

  /// A graph holds its step's activations for good, and a check or another shape needs as much
  /// again. So when a GPU is full, graphs give way, and whatever fits without them still does.
  static void drop_all_graphs(Device full) {
    State* const own = on_this_thread;
    const bool was_tracing_graph =
        own != nullptr && own->tracer_ != nullptr && own->tracer_->drop_graph(full);
    std::list<CachedPlan> dropped;  // after the lock, since a plan may hold anything
    const std::lock_guard lock(all().mutex);
    for (State* state : all().states) {
      const Turn turn(state->busy_);
      if (!turn.is_ours && state != own) continue;
      bool had_graph = state == own && was_tracing_graph;
      for (auto next = state->plans_.begin(); next != state->plans_.end();) {
        const auto cached = next++;
        if (!cached->plan.drop_graph(full)) continue;
        had_graph = true;
        const bool is_idle =
            state != own || (state->tracer_ != nullptr && &*cached != state->checked_);
        if (is_idle) dropped.splice(dropped.end(), state->plans_, cached);
      }
      if (!had_graph) continue;
      state->obstacle_ = kShortOfMemory;
      state->plain_calls_ = state->pause_ = 2 * state->pause_ + 1;
    }
  }

  /// After a shortage the step runs plainly for a while, twice as long each time that the replays
  /// in between have not made up for.
  bool sits_out_call() {
    if (plain_calls_ == 0) return false;
    --plain_calls_;
    plans_.remove_if([](const CachedPlan& cached) { return cached.plan.has_lost_graph(); });
    return true;
  }

  void trace(Tracer& tracer, const StepCall& call, StepResults& results) {
    const Pointing<Tracer> tracing(tracer_, &tracer);
    tracer.listen_to([&](const Tensor* copies) -> TensorList {
      run_in_full(call, copies, results);
      return results;
    });
  }

  void use_plans(const StepCall& call, StepResults& results) {
    const auto found = std::ranges::find_if(plans_, [&](CachedPlan& cached) {
      return std::ranges::equal(cached.numbers, call.numbers) && cached.plan.prepare(call.tensors);
    });
    if (found == plans_.end()) return add_plan(call, results);
    plans_.splice(plans_.begin(), plans_, found);
    misses_ = 0;
    for (const auto& is_in_doubt : found->plan.trace().doubts) {
      if (options_.later_checks && is_in_doubt()) found->checks.ask_for_check();
    }
    if (found->checks.is_due()) return check(*found, call, results);
    found->checks.count_replay();
    if (pause_ > 0) --pause_;
    replays_.store(replays_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    found->plan.replay(call.tensors, results);
  }

  void check(CachedPlan& cached, const StepCall& call, StepResults& results) {
    const Pointing<CachedPlan> checking(checked_, &cached);
    const PointerWatch pointers(cached.plan.trace());
    Tracer tracer(call.tensors, Tracer::kCheck);
    trace(tracer, call, results);
    std::string change = first_difference(cached.plan.trace(), tracer.take_trace());
    if (change.empty()) change = pointers.first_write();
    if (change.empty()) change = tracer.changed_setting();
    if (change.empty() && !tracer.obstacle().empty()) change = "now " + tracer.obstacle();
    if (change.empty()) {
      ++checks_;
      return cached.checks.count_check();
    }

    is_promise_broken_ = true;
    obstacle_ = "the step has changed: " + change;
    plans_.clear();
    fail_in("capture_static", obstacle_, ". A replay runs none of the step's C++, so only the ",
            "values in tensors may change; keep what changes in a tensor, or use capture()");
  }

  void add_plan(const StepCall& call, StepResults& results) {
    plans_.remove_if([](const CachedPlan& cached) { return cached.plan.is_obsolete(); });
    const bool keeps = !skips_next_plan_;
    Tracer tracer(call.tensors, keeps && obstacles_ < kPatienceWithObstacles
                                    ? Tracer::kPlan
                                    : Tracer::kPlanWithoutGraph);
    trace(tracer, call, results);
    skips_next_plan_ = false;
    if (!keeps) return;

    obstacle_ = tracer.obstacle();
    obstacles_ = obstacle_.empty() ? 0 : obstacles_ + 1;
    if (obstacle_.empty() && tracer.is_complete()) {
      if (plans_.size() == kMaxPlans) plans_.pop_back();
      Plan& plan = plans_.emplace_front(tracer, call, options_).plan;
      plan.hand_out(results);
      // Run once without a graph. That leaves gradients whose memory the next plan can own.
      if (plan.lacks_grad_buffer()) skips_next_plan_ = true;
    }
    ++misses_;
    warn_if_stuck();
  }

  void warn_if_stuck() {
    if (has_warned_ || (obstacles_ < kPatienceWithObstacles && misses_ < kPatienceWithChanges)) {
      return;
    }
    has_warned_ = true;
    warn(str("capture_static: the step runs in full each time, because ",
             obstacle_.empty() ? "its shapes, numbers or outside tensors keep changing; pad the "
                                 "shapes to a few sizes, pass a changing number as a tensor, and "
                                 "update tensors with copy_"
                               : obstacle_));
  }

  const StaticCaptureOptions options_;
  /// The most recently used comes first.
  std::list<CachedPlan> plans_;
  std::atomic<bool> busy_ = false;
  std::atomic<int64_t> replays_ = 0;
  std::atomic<int64_t> checks_ = 0;
  /// The very first call sets things up, such as an optimizer's state, and so is unlike the rest.
  bool skips_next_plan_ = true;
  /// After a failed check, no plan of this step can be trusted.
  bool is_promise_broken_ = false;

  /// What a shortage of memory finds at work, and for how many calls it has stopped the plans.
  static inline thread_local State* on_this_thread = nullptr;
  Tracer* tracer_ = nullptr;
  CachedPlan* checked_ = nullptr;
  int64_t pause_ = 0;
  int64_t plain_calls_ = 0;
  /// Tracing copies the arguments, so a call that ran out of memory may fit as a plain one. From
  /// this size of arguments on, calls are plain.
  size_t too_many_bytes_ = SIZE_MAX;

  std::string obstacle_;
  int64_t obstacles_ = 0;
  int64_t misses_ = 0;
  bool has_warned_ = false;
};

PlanCache::PlanCache(StaticCaptureOptions options) : state_(std::make_unique<State>(options)) {}
PlanCache::~PlanCache() = default;

StepResults PlanCache::call(const StepCall& call) {
  StepResults results;
  state_->call(call, results);
  return results;
}

int64_t PlanCache::replays() const { return state_->replays(); }
int64_t PlanCache::checks() const { return state_->checks(); }
void PlanCache::print(std::ostream& out) const { state_->print(out); }

}  // namespace spoolgrad::detail
