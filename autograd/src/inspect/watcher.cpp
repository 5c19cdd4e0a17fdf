#include "autograd/src/inspect/watcher.h"

#include <mutex>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// The watchers of one thread, the latest first.
struct Watchers {
  template <class Method, class... Arguments>
  static void tell(Method method, Arguments&&... arguments) {
    if (first == nullptr || paused) return;
    const Unwatched own_work;
    for (Watcher* each = first; each != nullptr; each = each->next_) {
      if (!each->is_silenced_) (each->*method)(arguments...);
    }
  }

  static bool check_values() {
    const Watcher* each = first;
    while (each != nullptr && !each->checks_values()) each = each->next_;
    return each != nullptr;
  }

  /// The link that points to `watcher`, or else the null one at the end.
  static Watcher*& link_to(const Watcher& watcher) {
    Watcher** link = &first;
    while (*link != nullptr && *link != &watcher) link = &(*link)->next_;
    return *link;
  }

  static constinit inline thread_local Watcher* first = nullptr;
  static constinit inline thread_local bool paused = false;
  static constinit inline thread_local int inner_steps = 0;
};

Watcher::Watcher() : next_(std::exchange(Watchers::first, this)) {
  if (Recording* listener = recording()) {
    listener->forbid_replay("it starts a profiler or a guard that inspects it; do that outside");
  }
}
Watcher::~Watcher() { Watchers::link_to(*this) = next_; }

bool Watcher::is_here() const { return Watchers::link_to(*this) != nullptr; }
bool Watcher::is_listening() const { return !Watchers::paused && !is_silenced_; }

void Watcher::dismiss(std::unique_ptr<Watcher> watcher) {
  if (!watcher || watcher->is_here()) return;
  static std::mutex mutex;
  static auto* silenced = new std::vector<std::unique_ptr<Watcher>>;
  const std::lock_guard lock(mutex);
  silenced->emplace_back(std::move(watcher))->is_silenced_ = true;
}

Unwatched::Unwatched() : was_on_(std::exchange(Watchers::paused, true)) {}
Unwatched::~Unwatched() { Watchers::paused = was_on_; }

InnerSteps::InnerSteps() { ++Watchers::inner_steps; }
InnerSteps::~InnerSteps() { --Watchers::inner_steps; }
bool InnerSteps::are_running() { return Watchers::inner_steps > 0; }

bool are_values_checked() { return Watchers::check_values(); }

void report_operation(const char* operation, TensorRefs inputs, TensorList results) {
  SmallVector<Input, 8> arguments;
  for (const Tensor& input : inputs) arguments.emplace_back(input);
  Watchers::tell(&Watcher::on_operation, operation, Inputs(arguments), results, false);
}

void report_call(const OperationCall& call, TensorList results) {
  Watchers::tell(&Watcher::on_operation, call.name, call.inputs, results,
                 call.op->kind == Op::kElementwise);
}

void report_write(const Tensor& destination) { Watchers::tell(&Watcher::on_write, destination); }

void report_constant(Entry& entry, size_t position, Input constant) {
  Watchers::tell(&Watcher::on_constant, entry, position, constant);
}

void report_output(Entry& entry, const Tensor& output) {
  Watchers::tell(&Watcher::on_output, entry, output);
}

void WatchedDerivative::begin(const Entry& entry, const Step& step) {
  ++Watchers::inner_steps;
  try {
    Watchers::tell(&Watcher::on_derivative_begin, entry, step);
  } catch (...) {
    end(entry);
    throw;
  }
}

void WatchedDerivative::show_gradients(const Entry& entry, const Step& step) {
  Watchers::tell(&Watcher::on_gradients, entry, step);
}

void WatchedDerivative::end(const Entry& entry) noexcept {
  --Watchers::inner_steps;
  Watchers::tell(&Watcher::on_derivative_end, entry);
}

}  // namespace spoolgrad::detail
