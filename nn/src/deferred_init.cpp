#include "nn/src/deferred_init.h"

#include <spoolgrad/nn/utils.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "core/src/launch.h"

namespace spoolgrad::detail {

/// A call of a kernel that writes one storage. With the calls before it, it is a recipe for that
/// storage's bytes. It holds its inputs by value, so later writes to them do not change it.
struct DeferredCall {
  using Recipe = std::shared_ptr<const DeferredCall>;
  using Bytes = std::vector<std::byte, PoolAllocator<std::byte>>;

  struct Input {
    size_t operand;
    size_t size;
    /// How to compute it, or else a copy of it.
    Recipe recipe;
    Bytes copy;
  };

  /// Runs the earlier calls, then this one.
  void fill(std::byte* output) const {
    if (earlier) earlier->fill(output);
    std::vector<Operand> bound = operands;
    for (const size_t i : outputs) bound[i] = Operand::at(output + bound[i].byte_offset);
    std::vector<Bytes> values;
    for (const Input& input : inputs) {
      Bytes& value = values.emplace_back(input.copy);
      value.resize(input.size);
      if (input.recipe) input.recipe->fill(value.data());
      bound[input.operand] = Operand::at(value.data() + bound[input.operand].byte_offset);
    }
    kernel(arguments.data(), Pointers(bound.data()));
  }

  Recipe earlier;
  void (*kernel)(const void* arguments, Pointers data) = nullptr;
  Bytes arguments;
  /// Without their storages. `outputs` says which lie in the one that is written.
  std::vector<Operand> operands;
  std::vector<size_t> outputs;
  std::vector<Input> inputs;
  /// How many kernels fill() runs.
  int64_t kernel_count = 1;
};

namespace {

using Recipe = DeferredCall::Recipe;

/// An input is computed anew for each use, so a long computation is better run at once.
constexpr int64_t kMaxDeferredKernels = 32;
constexpr size_t kMaxCopiedInputBytes = size_t{1} << 16;

/// The recipes of the marked storages. That of one which nothing has written yet is null.
class RecipeTable {
 public:
  // Never destroyed, since tensors with static lifetime may be freed after it would be.
  static RecipeTable& instance() {
    static auto* const table = new RecipeTable;
    return *table;
  }

  Recipe find(Storage& storage) {
    const std::lock_guard lock(mutex_);
    const auto entry = recipes_.find(&storage);
    return entry != recipes_.end() ? entry->second : nullptr;
  }

  void set(Storage& storage, Recipe recipe) {
    const std::lock_guard lock(mutex_);
    // While the count is up, every launch looks at its operands' marks.
    if (recipes_.insert_or_assign(&storage, std::move(recipe)).second) ++busy_queues;
    storage.queues().add(QueueMarks::kDeferred, Access::kWrite);
  }

  /// The mark goes last, so that other threads wait here until the bytes are there.
  void remove(Storage& storage, bool run) {
    const std::lock_guard lock(mutex_);
    const auto entry = recipes_.find(&storage);
    if (entry == recipes_.end()) return;
    if (run && entry->second) entry->second->fill(storage.data());
    recipes_.erase(entry);
    storage.queues().remove(QueueMarks::kDeferred);
    --busy_queues;
  }

 private:
  RecipeTable() {
    DeferredKernels::run = [](Storage& storage) { instance().remove(storage, /*run=*/true); };
    DeferredKernels::drop = [](Storage& storage) { instance().remove(storage, /*run=*/false); };
  }

  std::mutex mutex_;
  std::unordered_map<const Storage*, Recipe> recipes_;
};

/// Adds an operand that `deferred` only reads. False if it cannot be held by value.
bool add_input(DeferredCall& deferred, size_t operand, Storage& storage) {
  DeferredCall::Input input{operand, storage.bytes(), RecipeTable::instance().find(storage), {}};
  if (input.recipe) {
    deferred.kernel_count += input.recipe->kernel_count;
  } else {
    if (input.size > kMaxCopiedInputBytes || storage.is_pinned()) return false;
    wait_for_held_kernels(storage, Access::kRead);
    input.copy.assign(storage.data(), storage.data() + input.size);
  }
  deferred.inputs.push_back(std::move(input));
  return true;
}

/// Adds `call` to the recipe of the storage that it writes. False if it must run now.
bool defer(const KernelCall& call) {
  const auto is_written = [](const Operand& it) {
    return it.storage != nullptr && it.access != Access::kRead;
  };
  const auto written = std::ranges::find_if(call.operands, is_written);
  if (written == call.operands.end() || !is_deferred(*written->storage)) return false;
  Storage& output = *written->storage;

  const auto deferred = std::make_shared<DeferredCall>();
  deferred->earlier = RecipeTable::instance().find(output);
  if (deferred->earlier) deferred->kernel_count += deferred->earlier->kernel_count;
  deferred->kernel = call.kernel;
  const auto* arguments = static_cast<const std::byte*>(call.arguments);
  deferred->arguments.assign(arguments, arguments + call.argument_bytes);
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& operand = call.operands[i];
    deferred->operands.push_back({nullptr, operand.byte_offset, operand.access});
    if (operand.storage == &output) {
      deferred->outputs.push_back(i);
    } else if (operand.storage != nullptr) {
      if (is_written(operand) || !add_input(*deferred, i, *operand.storage)) return false;
    }
  }
  if (deferred->kernel_count > kMaxDeferredKernels) return false;
  RecipeTable::instance().set(output, deferred);
  return true;
}

class InitRecorder final : public Observer {
  /// A captured step has plans of its own for its kernels.
  static bool is_captured() {
    return KernelHolder::current() != nullptr || any_observer(&Observer::replays_kernels);
  }

  void on_birth(Storage& storage) override {
    if (!storage.device().is_cpu() || storage.is_pinned() || is_captured()) return;
    RecipeTable::instance().set(storage, nullptr);
    storage.discard_from(0);  // its block may have been used before
  }

  void on_launch(const KernelCall& call) override {
    const bool may_wait = call.device.is_cpu() && is_pure(call.kind) && !is_captured();
    if (!may_wait || !defer(call)) proceed(call);
  }
};

}  // namespace

DeferredInit::DeferredInit() : recorder_(new InitRecorder) {}
DeferredInit::~DeferredInit() { delete recorder_; }

void SkippedInit::add(Storage& storage) {
  if (!is_deferred(storage)) return;
  taken_.emplace_back(Ref<Storage>::share(&storage), RecipeTable::instance().find(storage));
  RecipeTable::instance().remove(storage, /*run=*/false);
}

SkippedInit::~SkippedInit() {
  for (const auto& [storage, recipe] : taken_) {
    wait_for_held_kernels(*storage, Access::kWrite);
    RecipeTable::instance().set(*storage, recipe);
  }
}

}  // namespace spoolgrad::detail
