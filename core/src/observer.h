#pragma once

#include <spoolgrad/core/tensor.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

// How anything follows a program: capture, the profiler, the anomaly guard, the page, checkpoint(),
// export. Each thread has one chain of observers, and the library tells it what happens:
//
//   notify(&Observer::on_write, destination);

namespace spoolgrad::detail {

enum class Access : uint8_t { kRead, kWrite, kReadWrite };

class Entry;
class Step;
struct Grad;
struct Input;
struct KernelCall;
struct OperationCall;

/// Host state that kernels depend on, such as an optimizer's options.
struct HostState {
  /// Hands the present state to the kernels. False if they could not follow it.
  std::function<bool()> refresh;
  /// Whether it has taken a value that it never had before.
  std::function<bool()> is_new;
};

/// While one lives, it hears of all that its thread does. An event that comes before the deed may
/// throw to forbid it.
class Observer {
 public:
  Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer();

  // Operations. They nest. One that throws has an end and no results.
  virtual void on_operation_begin(const OperationCall& /*call*/) {}
  virtual void on_results(const OperationCall& /*call*/, TensorList /*results*/) {}
  virtual void on_operation_end() noexcept {}
  /// The operations just past have computed this function; see report_function().
  virtual void on_function(const OperationCall& /*call*/, TensorList /*results*/) {}
  /// An operation is about to write to a tensor that exists.
  virtual void on_write(const Tensor& /*destination*/) {}

  // The tape: an entry has a new input that needs no gradient, a new output, a new saved tensor.
  virtual void on_constant(Entry& /*entry*/, const Input& /*constant*/) {}
  virtual void on_output(Entry& /*entry*/, const Tensor& /*output*/) {}
  /// True keeps this one from the older observers.
  virtual bool on_save(Entry& /*entry*/) { return false; }

  // Backward. If another observer throws, an end may come without a beginning.
  virtual void on_derivative_begin(const Step& /*step*/) {}
  virtual void on_gradients(const Step& /*step*/) {}
  virtual void on_derivative_end(const Step& /*step*/) noexcept {}
  /// A .grad() is about to be read or changed.
  virtual void on_grad_use(const std::shared_ptr<Grad>& /*grad*/) {}

  // Kernels and memory.
  /// Called in place of the kernel: proceed() runs it.
  virtual void on_launch(const KernelCall& call) { proceed(call); }
  /// A tensor is about to be a kernel's operand; or as kRead, its layout is used or changed.
  virtual void on_tensor_use(TensorImpl& /*tensor*/, Access /*access*/) {}
  virtual void on_generator_use(GeneratorImpl& /*generator*/, Access /*access*/) {}
  virtual void on_device_use(Device /*device*/) {}
  /// The program takes the address of a tensor on a GPU, for a kernel of its own.
  virtual void on_address_use(TensorImpl& /*tensor*/) {}
  /// The host is about to depend on kernels' results; on those in `storage`, unless that is null.
  virtual void on_host_access(const char* /*operation*/, Storage* /*storage*/) {}
  virtual void on_birth(Storage& /*storage*/) {}
  /// This one arrives even under Unobserved, so that nobody keeps a dangling address.
  virtual void on_death(const Storage& /*storage*/) noexcept {}

  /// A step of a plan: one kernel, or several that are fused. The name lasts until the end.
  virtual void on_plan_step_begin(const char* /*name*/, Device /*device*/) {}
  virtual void on_plan_step_end(Device /*device*/) noexcept {}

  // What the host does besides launching kernels.
  virtual void on_flag_use(const std::shared_ptr<bool>& /*flag*/) {}
  virtual void on_host_state(const HostState& /*state*/) {}
  /// Called in place of `store`, which writes a changed setting to the memory that kernels read it
  /// from. True if the observer sees to that.
  virtual bool on_setting(const Storage& /*memory*/, const std::string& /*change*/,
                          const std::function<void()>& /*store*/) {
    return false;
  }
  /// Something that no kernel would repeat: "it steps a scheduler; do that after each call".
  virtual void on_side_effect(const std::string& /*description*/) {}

  /// Whether it looks at results, so that an update of many tensors must report them one by one.
  virtual bool checks_values() const { return false; }
  /// Whether it times each kernel as it is launched, or else the steps of plans.
  virtual bool times_launches() const { return false; }
  virtual bool times_plans() const { return false; }
  /// Whether it will run the kernels again, without the code around them.
  virtual bool replays_kernels() const { return false; }

  /// The observers that hear the calling thread at present, the latest first.
  static Observer* first();
  Observer* next() const;

  bool is_on_this_thread() const;
  /// Destroys an observer. One of another thread cannot be unlinked from here, and is silenced.
  static void dismiss(std::unique_ptr<Observer> observer);

 protected:
  /// From now on it hears of nothing but deaths.
  void silence() { is_silenced_ = true; }
  /// Passes the call on to the next observer, or else runs it.
  void proceed(const KernelCall& call) const;

 private:
  friend void notify_death(const Storage& storage) noexcept;
  static Observer* listening_from(Observer* observer);
  static Observer*& link_to(const Observer& observer);

  Observer* older_;
  int unobserved_scopes_;
  std::atomic<bool> is_silenced_ = false;
};

/// How many observers there are in all threads. Reading this is cheaper than asking whether the
/// calling thread has one, and is all that observers cost while there is none.
extern std::atomic<int> observer_count;
inline bool is_any_thread_watched() {
  return __builtin_expect(observer_count.load(std::memory_order_relaxed), 0) != 0;
}

template <class Event, class... Arguments>
[[gnu::cold, gnu::noinline]] void notify_each(Event event, Arguments&... arguments) {
  for (Observer* each = Observer::first(); each; each = each->next()) (each->*event)(arguments...);
}

/// Calls a member of Observer on each observer of the thread.
template <class Event, class... Arguments>
void notify(Event event, Arguments&&... arguments) {
  if (is_any_thread_watched()) notify_each(event, arguments...);
}
void notify_death(const Storage& storage) noexcept;

/// The same until one returns true. Returns whether one did.
template <class Question, class... Arguments>
bool any_observer(Question question, Arguments&&... arguments) {
  Observer* each = is_any_thread_watched() ? Observer::first() : nullptr;
  while (each != nullptr && !(each->*question)(arguments...)) each = each->next();
  return each != nullptr;
}

/// Until the end of the scope, the observers that the thread already has hear nothing.
struct Unobserved {
  Unobserved();
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved();
};

/// Until the end of the scope, operations are steps of a larger one, and may pass through infinity
/// on purpose.
struct InnerSteps {
  InnerSteps();
  InnerSteps(const InnerSteps&) = delete;
  InnerSteps& operator=(const InnerSteps&) = delete;
  ~InnerSteps();

  static bool are_running();
};

}  // namespace spoolgrad::detail
