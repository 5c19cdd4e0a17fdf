#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/optim/adam.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/src/text.h"
#include "core/src/type_name.h"
#include "nn/src/formats/plain_values.h"
#include "nn/src/optim/numbering.h"
#include "nn/src/serialize/foreign_state.h"
#include "nn/src/state_reader.h"

// Python saves {"state": {ID: {...}}, "param_groups": [{"lr": ..., "params": [ID, ...]}]}.
// libtorch saves the same in nested archives, with the parameters' addresses as IDs.

namespace spoolgrad::detail {
namespace {

using nn::StateDict;
using serialize::InputArchive;

constexpr const char* kLibtorchGroupCount = "param_groups.param_groups/size";

/// Entries of a group that do not change what a step computes. The last five are schedulers'.
constexpr std::string_view kNeutralEntries[] = {
    "params", "param_names", "foreach",      "fused",         "capturable",
    "max_lr", "min_lr",      "max_momentum", "base_momentum", "swa_lr"};

struct ForeignGroup {
  InputArchive options;
  /// A tied parameter is listed once.
  std::vector<std::string> ids;
  std::vector<std::string> names;
};

/// The texts under PREFIX0, PREFIX1 and so on.
std::vector<std::string> texts_under(const InputArchive& archive, const char* prefix) {
  std::vector<std::string> texts;
  for (IValue text; archive.try_read(str(prefix, texts.size()), text);) {
    texts.push_back(text.toStringRef());
  }
  return texts;
}

std::vector<ForeignGroup> foreign_groups(const InputArchive& archive) {
  const bool is_libtorch = archive.tensors().contains(kLibtorchGroupCount);
  const char* prefix = is_libtorch ? "param_groups.param_groups/" : "param_groups.";
  std::vector<ForeignGroup> groups;
  for (InputArchive saved; archive.try_read(str(prefix, groups.size()), saved);) {
    ForeignGroup& group = groups.emplace_back();
    if (is_libtorch) {
      saved.read("options", group.options);
      group.ids = texts_under(saved, "params/");
    } else {
      group.options = saved;
      group.names = texts_under(saved, "param_names.");
      if (IValue ids; saved.try_read("params", ids)) {
        for (const int64_t id : ids.toIntVector()) group.ids.push_back(str(id));
      }
    }
    std::set<std::string> seen;
    std::erase_if(group.ids, [&](const std::string& id) { return !seen.insert(id).second; });
  }
  return groups;
}

/// A plain number, a tensor of one element, or an item of a pair, such as "betas.0".
std::optional<double> foreign_number(const InputArchive& archive, const std::string& key) {
  const StateDict& all = archive.tensors();
  const Tensor* found = all.contains(key) ? all.find(key) : all.find(key + kNumberMark);
  if (found != nullptr && found->numel() == 1) return found->item<double>();
  const size_t dot = key.find('.');
  const Tensor* pair = all.find(key.substr(0, dot) + kNumbersMark);
  if (dot == std::string::npos || pair == nullptr || pair->numel() != 2) return std::nullopt;
  return (*pair)[key.ends_with(".0") ? 0 : 1].item<double>();
}

void add_foreign_options(const InputArchive& saved, const optim::Optimizer& optimizer, size_t group,
                         StateDict& state) {
  const std::string prefix = str("param_groups.", group, "."), kind = type_name(typeid(optimizer));
  const auto options = optimizer.param_groups()[group].options().clone();
  std::set<std::string> known(std::begin(kNeutralEntries), std::end(kNeutralEntries));
  for (const OptionSlot& slot : options->slots()) {
    const std::string name = slot.name;
    const std::optional<double> value = foreign_number(saved, name);
    SPOOLGRAD_CHECK(value, "it has no option '", name, "', so it comes from another kind of ",
                    "optimizer than ", kind);
    state.insert(prefix + name,
                 slot.flag != nullptr ? full({}, *value != 0, kBool) : full({}, *value, kFloat64));
    known.insert(name.substr(0, name.find('.')));
  }
  if (const std::optional<double> rate = foreign_number(saved, "initial_lr")) {
    state.insert(prefix + "initial_lr", full({}, *rate, kFloat64));
    known.insert("initial_lr");
  }

  // Only this flag tells Python's AdamW from its Adam. Without weight decay they are the same.
  const std::optional<double> decoupled = foreign_number(saved, "decoupled_weight_decay");
  if (decoupled && known.contains("amsgrad")) {
    const bool is_adamw = dynamic_cast<const optim::AdamWOptions*>(options.get()) != nullptr;
    SPOOLGRAD_CHECK((*decoupled != 0) == is_adamw || foreign_number(saved, "weight_decay") == 0.0,
                    "its weight decay is that of ", is_adamw ? "Adam" : "AdamW", ", not of ", kind);
    known.insert("decoupled_weight_decay");
  }

  for (const auto& entry : saved.tensors()) {
    const std::string& key = entry.key();
    const std::string name = key.substr(0, key.find('.'));
    const bool is_off = entry->dtype() == kBool && !entry->any().item<bool>();
    const bool is_label = has_mark(key, kTextMark) || has_mark(key, kEmptyArchiveMark);
    SPOOLGRAD_CHECK(
        known.contains(name) || is_off || is_label, "its group ", group, " has the option ",
        excerpt(name), ", which ", kind,
        " lacks. Load the model alone or, if the option is only a note, delete it from ",
        "the group and save again");
  }
}

void add_foreign_state(const InputArchive& saved, int64_t number, StateDict& state) {
  const std::string prefix = str("state.", number, ".");
  const std::optional<double> steps = foreign_number(saved, "step");
  bool has_buffers = false;
  for (const auto& entry : saved.tensors()) {
    if (entry.key() == "step" || entry.key() == str("step", kNumberMark)) continue;
    state.insert(prefix + entry.key(), *entry);
    has_buffers = true;
  }
  if (!has_buffers) return;
  // SGD saves no count. It only needs to know that its first step is over.
  SPOOLGRAD_CHECK(steps || saved.tensors().contains("momentum_buffer"), "the state of parameter ",
                  number, " has no 'step'");
  const double count = steps.value_or(1);
  SPOOLGRAD_CHECK(count >= 0 && count <= StateReader::kMaxSteps && count == std::floor(count),
                  "parameter ", number, " has taken ", count, " steps");
  state.insert(prefix + "step", full({}, static_cast<int64_t>(count), kInt64));
}

}  // namespace

bool is_foreign_optimizer(const StateDict& saved) {
  return saved.contains(kLibtorchGroupCount) ||
         saved.contains(str("param_groups.0.params", kNumbersMark)) ||
         saved.contains(str("param_groups.0.params", kEmptyArchiveMark));
}

void check_foreign_optimizer(const StateDict& saved) {
  SPOOLGRAD_CHECK(is_foreign_optimizer(saved), "it is not the state_dict() of an optimizer. To ",
                  "load one that is a part of the file, add it to a Checkpoint under its name");
  const bool is_lbfgs =
      saved.contains(str("param_groups.0.history_size", kNumberMark)) ||
      saved.contains(str("param_groups.param_groups/0.options.history_size", kNumberMark));
  SPOOLGRAD_CHECK(!is_lbfgs, "the state of an LBFGS of PyTorch or libtorch is not read; load the ",
                  "model alone, and LBFGS gathers a new history");
}

StateDict from_foreign_optimizer(const StateDict& saved, const optim::FusedOptimizer& optimizer,
                                 const SavedOrder& order) {
  check_foreign_optimizer(saved);
  const InputArchive archive(saved);
  const std::vector<ForeignGroup> groups = foreign_groups(archive);
  const Numbering numbering("load", optimizer.param_groups());
  SPOOLGRAD_CHECK(groups.size() == numbering.groups.size(), "it has ", groups.size(),
                  " parameter groups, but the optimizer has ", numbering.groups.size());

  StateDict state;
  for (size_t i = 0; i < groups.size(); ++i) {
    add_foreign_options(groups[i].options, optimizer, i, state);
    state.insert(str("param_groups.", i, ".params"), tensor(numbering.groups[i], kInt64));

    std::vector<Tensor> parameters;
    std::unordered_map<const TensorImpl*, int64_t> numbers;
    for (const int64_t number : numbering.groups[i]) {
      const Tensor& parameter = numbering.parameters[number];
      if (numbers.emplace(&parameter.impl(), number).second) parameters.push_back(parameter);
    }
    SPOOLGRAD_CHECK(groups[i].ids.size() == parameters.size(), "its group ", i, " has ",
                    groups[i].ids.size(), " parameters, but the optimizer's has ",
                    parameters.size(), "; list the same ones, frozen or not, and tie weights by ",
                    "registering one tensor twice");
    if (order) order(parameters, groups[i].names);
    for (size_t k = 0; k < parameters.size(); ++k) {
      // A parameter that never had a gradient has no state.
      if (InputArchive own; archive.try_read("state." + groups[i].ids[k], own)) {
        add_foreign_state(own, numbers.at(&parameters[k].impl()), state);
      }
    }
  }
  return state;
}

}  // namespace spoolgrad::detail
