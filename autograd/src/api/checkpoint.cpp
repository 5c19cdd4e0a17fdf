#include <spoolgrad/autograd/checkpoint.h>
#include <spoolgrad/ops/detail/require.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "autograd/src/api/undo_log.h"
#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/mistakes.h"
#include "core/src/autocast_state.h"
#include "core/src/generator_impl.h"
#include "core/src/observer.h"
#include "core/src/storage.h"

// The function is recorded as usual, and then the tensors that its entries saved are dropped. One
// more entry follows them on the tape, so backward plays it first: it runs the function again and
// puts back what was dropped. The entries keep their edges, so all else about backward still holds.

namespace spoolgrad::detail {
namespace {

using Function = std::function<std::vector<Tensor>(TensorList)>;
// A saved tensor, as its entry and its number there.
using Save = std::pair<Ref<autograd::Node>, size_t>;
using SaveList = std::vector<Save>;

// A generator, and a state that it can return to.
struct Bookmark {
  Generator generator;
  Tensor state;
};

// Lists what a run of the function saves, apart from what a checkpoint inside it takes care of.
struct SaveLog final : Observer {
  bool on_save(Entry& entry) override {
    saves.emplace_back(Ref<autograd::Node>::share(&entry), entry.saved.size() - 1);
    return true;
  }

  SaveList saves;
};

// Notes where each generator was before the run first drew from it.
struct DrawLog final : Observer {
  void on_generator_use(GeneratorImpl& used, Access access) override {
    const auto is_it = [&](const Bookmark& mark) { return &mark.generator.impl() == &used; };
    if (access == Access::kRead || std::ranges::any_of(starts, is_it)) return;
    starts.push_back({Generator(Ref<GeneratorImpl>::share(&used)), used.save()});
  }

  std::vector<Bookmark> starts;
};

Entry& entry_at(const Save& save) { return static_cast<Entry&>(*save.first); }

// Null if the function itself ran backward through the entry, which freed what it saved.
SavedTensor* saved_at(const Save& save) {
  return entry_at(save).released ? nullptr : &entry_at(save).saved[save.second];
}

// A checksum of the bits and their order. Kernels repeat exactly, so a faithful second run matches.
Tensor fingerprint(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const ScalarType bits = tensor.itemsize() >= sizeof(int32_t) ? kInt32 : kUInt8;
  return tensor.detach().contiguous().view(-1).view(bits).cumsum(0).sum();
}

// Under capture_static the host cannot read a checksum, so a kernel throws instead.
bool have_same_bits(const Tensor& first, const Tensor& second) {
  if (!first.defined() || !second.defined()) return first.defined() == second.defined();
  if (!any_observer(&Observer::replays_kernels))
    return first.item<int64_t>() == second.item<int64_t>();
  require("checkpoint", first.eq(second), "the function gave another result in backward");
  return true;
}

// Frees the saved tensors that the function made. Those that exist outside it, such as weights,
// stay saved: they cost no memory, and so their versions are still checked.
void drop_own(const SaveList& saves, TensorList results, const std::vector<Snapshot>& overwritten) {
  std::unordered_map<const Storage*, uint32_t> holders;
  for (const Save& save : saves) {
    if (const SavedTensor* saved = saved_at(save)) ++holders[saved->elements.impl().storage.get()];
  }
  std::erase_if(holders, [](const auto& held) { return held.first->owners() > held.second; });
  for (const Tensor& result : results) {
    if (result.defined()) holders.emplace(result.impl().storage.get(), 0);
  }
  for (const Snapshot& snapshot : overwritten) holders.erase(snapshot.storage.get());
  for (const Save& save : saves) {
    SavedTensor* saved = saved_at(save);
    if (saved == nullptr || !holders.contains(saved->elements.impl().storage.get())) continue;
    saved->elements = Tensor();
    saved->version = SavedTensor::kDropped;
  }
}

// Rewinds generators to their saved states until the end of the scope.
class RandomReplay {
 public:
  explicit RandomReplay(const std::vector<Bookmark>& starts) {
    for (const auto& [generator, state] : starts) {
      const std::lock_guard lock(generator.impl().mutex);
      present_.push_back({generator, generator.impl().save()});
      generator.impl().restore(state);
    }
  }
  RandomReplay(const RandomReplay&) = delete;
  RandomReplay& operator=(const RandomReplay&) = delete;
  ~RandomReplay() {
    for (const auto& [generator, state] : present_) {
      const std::lock_guard lock(generator.impl().mutex);
      generator.impl().restore(state);
    }
  }

 private:
  std::vector<Bookmark> present_;
};

// Its inputs are the function's tracked results, and its outputs the same; it saves the function's
// inputs.
class CheckpointEntry final : public Entry {
 public:
  static constexpr Op kOp{
      "checkpoint", "", "y = the inputs, unchanged", "Each input gets the gradient of its result.",
      "The entries inside the checkpoint saved nothing. Backward runs them again at this point."};

  explicit CheckpointEntry(Function rerun) : Entry(kOp, kOp.name), function(std::move(rerun)) {}

  void backward(Step& step) override {
    if (!dropped.empty()) recompute();
    for (size_t i = 0; i < inputs.size(); ++i) step.give(i, step.take_grad(i));
  }

  // The function may have captured tensors.
  void release() override {
    Entry::release();
    function = nullptr;
    random_starts.clear();
    overwritten.clear();
  }

  Function function;
  std::vector<Bookmark> random_starts;
  /// What the function wrote over, such as running statistics.
  std::vector<Snapshot> overwritten;
  std::vector<Tensor> fingerprints;
  SaveList dropped;

 private:
  // The second run starts from the tensors that the first found, and then its writes are undone.
  void recompute() {
    UndoLog writes;
    try {
      for (const Snapshot& snapshot : overwritten) snapshot.restore();
      run_again();
    } catch (...) {
      writes.undo();
      throw;
    }
    writes.undo();
  }

  void run_again() {
    const AutoGradMode recording(true);
    const AutocastScope as_in_forward(autocast_);
    std::vector<Tensor> arguments;
    for (size_t i = 0; i < saved.size(); ++i) arguments.push_back(load(i, true));
    const RandomReplay replay(random_starts);
    SaveLog log;
    const std::vector<Tensor> results = function(arguments);

    bool same = results.size() == fingerprints.size() && log.saves.size() == dropped.size();
    for (size_t i = 0; same && i < results.size(); ++i) {
      same = have_same_bits(fingerprint(results[i]), fingerprints[i]);
    }
    for (size_t i = 0; same && i < dropped.size(); ++i) {
      same = entry_at(dropped[i]).op == entry_at(log.saves[i]).op;
    }
    SPOOLGRAD_REQUIRE(
        same, "checkpoint", "the function gave another result when backward ran it ",
        "again; it must not depend on a tensor or a variable that changes in between");

    for (size_t i = 0; i < dropped.size(); ++i) {
      SavedTensor* empty = saved_at(dropped[i]);
      const SavedTensor* fresh = saved_at(log.saves[i]);
      if (empty == nullptr || fresh == nullptr || empty->version != SavedTensor::kDropped) continue;
      empty->elements = fresh->elements;
      empty->version = fresh->version;
    }
    dropped.clear();
  }

  AutocastState autocast_ = autocast_state;
};

}  // namespace

std::vector<Tensor> checkpoint(Function function, TensorList inputs) {
  for (const Tensor& input : inputs) note_known(input);
  if (!GradMode::is_enabled()) return function(inputs);
  auto* entry = new CheckpointEntry(std::move(function));
  const auto owner = Ref<autograd::Node>::adopt(entry);
  for (const Tensor& input : inputs) {
    history_of(input);
    entry->save(input);
    // With other strides, the second run might add in another order.
    SavedTensor& kept = entry->saved.back();
    if (input.defined() && kept.elements.strides() != input.strides()) {
      kept.take(copy_with_strides(input));
    }
  }

  std::vector<Tensor> results;
  {
    SaveLog log;
    DrawLog draws;
    UndoLog writes;
    results = entry->function(inputs);
    entry->overwritten = std::move(writes.snapshots);
    entry->random_starts = std::move(draws.starts);
    entry->dropped = std::move(log.saves);
  }
  drop_own(entry->dropped, results, entry->overwritten);

  // A result that shares its memory, with an input for instance, must not have two histories.
  for (Tensor& result : results) {
    entry->fingerprints.push_back(fingerprint(result));
    if (!result.requires_grad()) continue;
    result = exclusive(std::move(result));
    entry->add_input(result);
  }
  for (const Tensor& result : results) {
    if (result.requires_grad()) entry->add_output(result);
  }
  return results;
}

}  // namespace spoolgrad::detail
