#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "nn/src/formats/plain_values.h"
#include "nn/src/serialize/foreign_state.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {
namespace {

using nn::StateDict;

/// Finds out which parameter each of a group's saved states belongs to.
class CheckpointOrder {
 public:
  CheckpointOrder(const OrderedDict<std::string, StateDict>& parts, const StateDict& file) {
    std::unordered_map<std::string_view, size_t> positions;
    for (size_t i = 0; i < file.size(); ++i) positions[file[i].key()] = i;
    for (size_t part = 0; part < parts.size(); ++part) {
      for (const auto& entry : *parts[part]) {
        const auto saved = positions.find(parts[part].key() + "." + entry.key());
        if (!entry->defined() || saved == positions.end()) continue;
        // Tied weights are listed where they first come.
        const Place first{part, places_.size(), saved->second};
        Place& place = places_.try_emplace(elements_key(*entry), first).first->second;
        if (place.part == part) place.in_file = std::min(place.in_file, saved->second);
        named_.emplace(entry.key(), elements_key(*entry));
      }
    }
  }

  void operator()(std::vector<Tensor>& parameters, const std::vector<std::string>& names) const {
    if (order_by_names(parameters, names)) return;
    std::map<size_t, std::vector<size_t>> slots_of_parts;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const auto found = places_.find(elements_key(parameters[i]));
      if (found != places_.end()) slots_of_parts[found->second.part].push_back(i);
    }
    for (const auto& [part, slots] : slots_of_parts) order_as_model(parameters, slots);
  }

 private:
  /// Where a tensor comes among the keys.
  struct Place {
    size_t part, in_program, in_file;
  };

  /// An optimizer of named_parameters() saves the names. Returns whether each fits one parameter.
  bool order_by_names(std::vector<Tensor>& parameters,
                      const std::vector<std::string>& names) const {
    if (names.size() != parameters.size()) return false;
    std::map<ElementsKey, Tensor> unused;
    for (const Tensor& parameter : parameters) unused.emplace(elements_key(parameter), parameter);
    std::vector<Tensor> ordered;
    for (const std::string& name : names) {
      const auto [first, last] = named_.equal_range(name);
      const auto is_unused = [&](const auto& entry) { return unused.contains(entry.second); };
      const auto fitting = std::count_if(first, last, is_unused);
      SPOOLGRAD_CHECK(fitting > 0 || first == last, "it has the state of '", name,
                      "' in a group that does not train it here");
      if (fitting != 1) return false;
      ordered.push_back(unused.extract(std::find_if(first, last, is_unused)->second).mapped());
    }
    parameters = std::move(ordered);
    return true;
  }

  /// Python's parameters() has the order of its state_dict(), which the file shows. If this program
  /// registers its layers in another, a list that follows the model here followed it there too. But
  /// the keys may have been sorted since, so only other shapes can confirm that.
  void order_as_model(std::vector<Tensor>& parameters, const std::vector<size_t>& slots) const {
    const auto in_program = [&](const Tensor& x) { return places_.at(elements_key(x)).in_program; };
    const auto in_file = [&](const Tensor& x) { return places_.at(elements_key(x)).in_file; };
    std::vector<Tensor> listed;
    listed.reserve(slots.size());
    for (const size_t slot : slots) listed.push_back(parameters[slot]);
    const bool follows_model = std::ranges::is_sorted(listed, {}, in_program);
    std::ranges::stable_sort(listed, {}, in_file);
    if (std::ranges::is_sorted(listed, {}, in_program)) return;
    bool fits_either_way = true;
    for (size_t i = 0; i < slots.size(); ++i) {
      fits_either_way = fits_either_way && parameters[slots[i]].is_same_size(listed[i]);
    }
    SPOOLGRAD_CHECK(follows_model && !fits_either_way,
                    "it does not name its parameters, and the saved model has them in another ",
                    "order; register the layers in the saved order, or load the optimizer in a ",
                    "Checkpoint of its own, which matches them by position");
    for (size_t i = 0; i < slots.size(); ++i) parameters[slots[i]] = listed[i];
  }

  std::map<ElementsKey, Place> places_;
  /// By their keys within a part.
  std::multimap<std::string, ElementsKey> named_;
};

/// Python writes 0 for 0.0, and keeps some numbers in tensors. What would lose its value is left
/// as it is, for the part to refuse.
Tensor converted_like(const Tensor& value, const Tensor& own) {
  if (!own.defined() || value.numel() != own.numel() || value.is_complex()) return value;
  const Tensor converted = value.to(own.dtype()).reshape(own.sizes());
  const bool is_exact = converted.to(value.dtype()).reshape(value.sizes()).equal(value);
  return is_exact || own.is_floating_point() ? converted : value;
}

const Tensor* plain_numbers_at(const StateDict& saved, const std::string& key) {
  for (const char* mark : {kNumberMark, kNumbersMark}) {
    if (const Tensor* found = saved.find(key.empty() ? mark + 1 : key + mark)) return found;
  }
  return nullptr;
}

/// Python's load would overwrite the arguments, and ours are fixed.
void check_same_schedule(const StateDict& saved, const optim::LRScheduler& scheduler) {
  const auto arguments = scheduler.schedule_arguments();
  for (const auto& argument : arguments) {
    const Tensor* found = plain_numbers_at(saved, argument.key());
    SPOOLGRAD_CHECK(found != nullptr && found->numel() == 1, "it has no '", argument.key(),
                    "', so it comes from another kind of scheduler");
    SPOOLGRAD_CHECK(found->to(kFloat32).item<float>() == static_cast<float>(*argument), "its ",
                    argument.key(), " is ", found->item<double>(), ", not ", *argument,
                    "; make the scheduler with the saved arguments");
  }
  const bool has_steps = std::ranges::any_of(saved, [](const auto& entry) {
    return entry.key().starts_with("step_size") || entry.key().starts_with("milestones");
  });
  SPOOLGRAD_CHECK(!has_steps || arguments.is_empty() || arguments.contains("step_size"),
                  "it lowers the rate in steps, so it comes from another kind of scheduler");
}

StateDict from_python_scheduler(const StateDict& saved, const StateDict& own,
                                const optim::LRScheduler* scheduler) {
  if (scheduler != nullptr) check_same_schedule(saved, *scheduler);
  StateDict state;
  for (const auto& entry : own) {
    const std::string key = entry.key() == "last_lr" ? "_last_lr" : entry.key();
    const Tensor* found = plain_numbers_at(saved, key);
    if (found == nullptr) found = saved.find(key);
    SPOOLGRAD_CHECK(
        found != nullptr, "it has no '", key, "'. It comes from another kind of ",
        "scheduler, or from OneCycleLR or SequentialLR, whose state from Python is not ",
        "read: leave those out, and call step() as often as Python did, and then load the rest");
    state.insert(entry.key(), converted_like(*found, *entry));
  }
  // Our StepLR is libtorch's, which lowers the rate one call later than Python's.
  if (dynamic_cast<const optim::StepLR*>(scheduler) != nullptr) {
    state["last_epoch"] = state["last_epoch"].add(1);
  }
  return state;
}

}  // namespace

SavedOrder order_in_checkpoint(const OrderedDict<std::string, StateDict>& parts,
                               const StateDict& file) {
  return CheckpointOrder(parts, file);
}

StateDict from_foreign_part(const StateDict& saved, const StateDict& own,
                            const optim::LRScheduler* scheduler) {
  if (own.contains("last_epoch") && own.contains("last_lr")) {
    return from_python_scheduler(without_list_of_one(saved), own, scheduler);
  }
  StateDict state;
  for (const auto& entry : saved) {
    if (!is_plain_value(entry.key())) state.insert(entry.key(), *entry);
  }
  for (const auto& entry : own) {
    if (Tensor* found = state.find(entry.key())) {
      if (entry.key().empty() && entry->dim() == 0) *found = converted_like(*found, *entry);
    } else if (const Tensor* plain = plain_numbers_at(saved, entry.key())) {
      state.insert(entry.key(), converted_like(*plain, *entry));
    }
  }
  return state;
}

StateDict without_list_of_one(const StateDict& saved) {
  StateDict content;
  for (const auto& entry : saved) {
    if (!entry.key().starts_with("0.")) return saved;
    content.insert(entry.key().substr(2), *entry);
  }
  return content;
}

}  // namespace spoolgrad::detail
