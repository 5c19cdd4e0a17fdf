#include <spoolgrad/autograd/profiler.h>
#include <spoolgrad/core/cuda.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "autograd/src/inspect/profile.h"
#include "autograd/src/inspect/watcher.h"

namespace spoolgrad {
namespace detail {
namespace {

// Forward, each kernel is an event until the operation that launched it is reported and takes it
// over. Backward, each entry is one event, with all that its derivative does.
class ProfileRecorder final : public Watcher {
 public:
  explicit ProfileRecorder(std::shared_ptr<Profile> profile) : profile_(std::move(profile)) {}

 private:
  struct Memory {
    int64_t bytes;
    bool is_charged = false;
  };

  void on_launch(const KernelCall& call) override {
    if (!is_listening()) return proceed(call);
    if (playing_ != nullptr) {
      run_to_end(call);
    } else {
      wait_for(call.device);
      const double start = profile_->now();
      run_to_end(call);
      add_event(call.name, start, profile_->now());
    }
    for (const Operand& operand : call.operands) {
      if (operand.storage == nullptr || operand.access == Access::kRead) continue;
      if (playing_ == nullptr) first_writers_.try_emplace(operand.storage, events().size() - 1);
      const auto memory = alive_.find(operand.storage);
      if (memory != alive_.end() && !std::exchange(memory->second.is_charged, true)) {
        events().back().bytes += memory->second.bytes;
      }
    }
  }

  void run_to_end(const KernelCall& call) const {
    proceed(call);
    wait_for(call.device);
  }

  static void wait_for(Device device) {
    if (!device.is_cuda()) return;
    const Unwatched own_work;
    cuda::synchronize(device.index());
  }

  void on_write(const Tensor& /*destination*/) override {
    first_writers_.clear();
    is_writing_ = true;
  }

  void on_operation(const char* operation, Inputs inputs, TensorList results,
                    bool /*is_elementwise*/) override {
    if (playing_ != nullptr) return;
    const Storage* made = new_memory_of(inputs, results);
    // An operation may compute under its own name before it records itself, as embedding does.
    if (std::exchange(last_made_, made) == made && made != nullptr && settled_ == events().size() &&
        std::string_view(events().back().name) == operation) {
      return;
    }
    // A view shows memory that an earlier kernel wrote.
    if (!std::exchange(is_writing_, false)) {
      for (const Input& input : inputs) {
        if (input.tensor && input.tensor->defined())
          first_writers_.erase(storage_of(*input.tensor));
      }
    }
    size_t first = events().size();
    for (const Tensor& result : results) {
      const auto writer = first_writers_.find(result.defined() ? storage_of(result) : nullptr);
      if (writer != first_writers_.end()) first = std::min(first, writer->second);
    }
    first_writers_.clear();
    // Earlier kernels of its name prepared the result, as one that checks indices does.
    while (first > settled_ && std::string_view(events()[first - 1].name) == operation) --first;
    if (first == events().size()) {
      const double now = profile_->now();
      add_event(operation, now, now);
    } else {
      merge_events_from(first).name = operation;
    }
    settled_ = events().size();
  }

  // The memory of the first result, unless an input has it too.
  static const Storage* new_memory_of(Inputs inputs, TensorList results) {
    if (results.empty() || !results[0].defined()) return nullptr;
    const auto shares_it = [&](const Input& input) {
      return input.tensor && input.tensor->defined() && input.tensor->is_alias_of(results[0]);
    };
    return std::ranges::any_of(inputs, shares_it) ? nullptr : storage_of(results[0]);
  }

  ProfileEvent& merge_events_from(size_t first) {
    for (; events().size() > first + 1; events().pop_back()) {
      events()[first].end = std::max(events()[first].end, events().back().end);
      events()[first].bytes += events().back().bytes;
    }
    events()[first].bytes_alive = bytes_alive_;
    return events()[first];
  }

  void on_derivative_begin(const Entry& entry, const Step& /*step*/) override {
    if (playing_ != nullptr) return;
    first_writers_.clear();
    const double now = profile_->now();
    events().push_back({entry.operation, true, entry.module_call, now, now});
    settled_ = events().size();
    playing_ = &entry;
  }

  void on_derivative_end(const Entry& entry) noexcept override {
    if (playing_ != &entry) return;
    playing_ = nullptr;
    is_writing_ = false;
    events().back().end = profile_->now();
    events().back().bytes_alive = bytes_alive_;
  }

  void on_birth(const Storage& storage) override {
    if (!is_listening()) return;
    // Memory that another thread freed is noticed only when its address comes again.
    on_death(storage);
    const auto bytes = static_cast<int64_t>(storage.bytes());
    alive_.emplace(&storage, Memory{bytes});
    bytes_alive_ += bytes;
    profile_->peak_bytes = std::max(profile_->peak_bytes, bytes_alive_);
  }

  void on_death(const Storage& storage) noexcept override {
    first_writers_.erase(&storage);
    if (last_made_ == &storage) last_made_ = nullptr;
    if (const auto gone = alive_.extract(&storage)) bytes_alive_ -= gone.mapped().bytes;
  }

  void add_event(const char* name, double start, double end) {
    Ref<ModuleCall> call = running_module ? call_of(*running_module) : nullptr;
    events().push_back({name, false, std::move(call), start, end, 0, bytes_alive_});
  }

  std::vector<ProfileEvent>& events() { return profile_->events; }
  static const Storage* storage_of(const Tensor& tensor) { return tensor.impl().storage.get(); }

  std::shared_ptr<Profile> profile_;
  const Entry* playing_ = nullptr;
  bool is_writing_ = false;
  /// The events from this one on are kernels that no operation has taken over yet.
  size_t settled_ = 0;
  const Storage* last_made_ = nullptr;
  /// For each storage written since the last operation, the event that wrote it first.
  std::unordered_map<const Storage*, size_t> first_writers_;
  std::unordered_map<const Storage*, Memory> alive_;
  int64_t bytes_alive_ = 0;
};

}  // namespace
}  // namespace detail

class Profiler::State {
 public:
  std::shared_ptr<detail::Profile> profile = std::make_shared<detail::Profile>();
  std::unique_ptr<detail::Watcher> recorder = std::make_unique<detail::ProfileRecorder>(profile);
  double end = 0;
};

Profiler::Profiler() : state_(std::make_unique<State>()) {}
Profiler::~Profiler() { detail::Watcher::dismiss(std::move(state_->recorder)); }

void Profiler::stop() {
  if (!state_->recorder) return;
  SPOOLGRAD_REQUIRE(state_->recorder->is_here(), "Profiler",
                    "stop() was called on another thread than the one that it measures");
  state_->end = state_->profile->now();
  state_->recorder.reset();
}

double Profiler::seconds() const { return state_->recorder ? state_->profile->now() : state_->end; }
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
