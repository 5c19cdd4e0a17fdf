#include <spoolgrad/autograd/profiler.h>
#include <spoolgrad/core/cuda.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "autograd/src/inspect/notes.h"
#include "autograd/src/inspect/profile.h"
#include "core/src/launch.h"
#include "core/src/scope.h"

namespace spoolgrad {
namespace detail {
namespace {

// An outermost operation or derivative is one event, with all that it calls. A kernel outside both
// is an event of its own.
class ProfileObserver final : public Inspector {
 public:
  ProfileObserver(std::shared_ptr<Profile> profile, ProfilerOptions options)
      : profile_(std::move(profile)), options_(options) {}

 private:
  struct Memory {
    int64_t bytes;
    bool is_charged = false;
  };

  void begin(const char* name, bool is_backward, Ref<Scope> call) {
    if (++depth_ > 1) return;
    const double now = profile_->now();
    profile_->events.push_back({name, is_backward, std::move(call), now, now});
  }

  void end() noexcept {
    // It may have begun before the profiler did.
    if (depth_ == 0 || --depth_ > 0) return;
    profile_->events.back().end = profile_->now();
    profile_->events.back().bytes_alive = bytes_alive_;
  }

  void on_operation_begin(const OperationCall& call) override {
    begin(call.name, false, current_scope());
  }
  void on_operation_end() noexcept override { end(); }
  void on_derivative_begin(const Step& step) override {
    begin(step.entry().operation, true, step.entry().scope);
  }
  void on_derivative_end(const Step& /*step*/) noexcept override { end(); }

  bool times_launches() const override { return !options_.plans; }
  bool times_plans() const override { return options_.plans; }

  // Held kernels may run in the middle of an operation, whose event then goes on after theirs.
  void on_plan_step_begin(const char* name, Device device) override {
    if (!options_.plans) return;
    wait_quietly(device);
    std::vector<ProfileEvent>& events = profile_->events;
    if (depth_ > 0) events.back().end = profile_->now();
    const char* lasting = profile_->step_names.emplace(name).first->c_str();
    const double now = profile_->now();
    events.push_back({lasting, false, nullptr, now, now, 0, bytes_alive_});
  }

  void on_plan_step_end(Device device) noexcept override {
    if (!options_.plans) return;
    wait_quietly(device);
    std::vector<ProfileEvent>& events = profile_->events;
    const double now = events.back().end = profile_->now();
    if (depth_ == 0) return;
    const ProfileEvent& first = events[events.size() - 2];
    events.push_back({first.name, first.is_backward, first.call, now, now, 0, 0, true});
  }

  // A failed check must come out where it would unmeasured, and a graph that is being traced cannot
  // be waited for.
  static void wait_quietly(Device device) noexcept {
    if (device.is_cuda()) cuda::wait_without_checking(device);
  }

  void on_launch(const KernelCall& call) override {
    if (depth_ == 0) wait_for(call.device);
    begin(call.name, false, current_scope());
    try {
      proceed(call);
      wait_for(call.device);
    } catch (...) {
      end();
      throw;
    }
    // Memory counts for the event that first writes it.
    for (const Operand& operand : call.operands) {
      const auto memory = alive_.find(operand.storage);
      if (operand.access == Access::kRead || memory == alive_.end()) continue;
      if (!std::exchange(memory->second.is_charged, true))
        profile_->events.back().bytes += memory->second.bytes;
    }
    end();
  }

  void wait_for(Device device) const {
    if (options_.plans) return wait_quietly(device);
    if (!device.is_cuda()) return;
    const Unobserved own_work;
    cuda::synchronize(device.index());
  }

  void on_birth(Storage& storage) override {
    // Memory that another thread freed is noticed only when its address comes again.
    on_death(storage);
    const auto bytes = static_cast<int64_t>(storage.bytes());
    alive_.emplace(&storage, Memory{bytes});
    bytes_alive_ += bytes;
    profile_->peak_bytes = std::max(profile_->peak_bytes, bytes_alive_);
  }

  void on_death(const Storage& storage) noexcept override {
    if (const auto gone = alive_.extract(&storage)) bytes_alive_ -= gone.mapped().bytes;
  }

  std::shared_ptr<Profile> profile_;
  ProfilerOptions options_;
  int depth_ = 0;
  std::unordered_map<const Storage*, Memory> alive_;
  int64_t bytes_alive_ = 0;
};

}  // namespace
}  // namespace detail

class Profiler::State {
 public:
  std::shared_ptr<detail::Profile> profile = std::make_shared<detail::Profile>();
  std::unique_ptr<detail::Observer> observer;
  double end = 0;
};

Profiler::Profiler(ProfilerOptions options) : state_(std::make_unique<State>()) {
  state_->observer = std::make_unique<detail::ProfileObserver>(state_->profile, options);
}
Profiler::~Profiler() { detail::Observer::dismiss(std::move(state_->observer)); }

void Profiler::stop() {
  if (!state_->observer) return;
  SPOOLGRAD_REQUIRE(state_->observer->is_on_this_thread(), "Profiler",
                    "stop() was called on another thread than the one that it measures");
  state_->end = state_->profile->now();
  state_->observer.reset();
}

double Profiler::seconds() const { return state_->observer ? state_->profile->now() : state_->end; }
int64_t Profiler::peak_bytes() const { return state_->profile->peak_bytes; }

std::vector<ProfileRow> Profiler::by_operation() const {
  return detail::rows_by_operation(*state_->profile);
}
std::vector<ProfileRow> Profiler::by_module() const {
  return detail::rows_by_module(*state_->profile);
}

void Profiler::write_chrome_trace(const std::string& path) const {
  detail::write_chrome_trace(*state_->profile, path);
}

}  // namespace spoolgrad
