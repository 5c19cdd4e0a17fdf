#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>
#include <optional>

#include "core/src/dtypes.h"
#include "nn/src/optim/numbering.h"
#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/updater.h"
#include "nn/src/state_reader.h"

// A built-in optimizer as named tensors. The names are those of Python's nested dictionaries.

namespace spoolgrad::optim {
namespace {

using detail::BufferRule;
using detail::OptionSlot;
using detail::StateReader;
using detail::UpdateRule;
using Named = OrderedDict<std::string, Tensor>;

/// A group as a state_dict sees it.
struct ListedGroup {
  struct Member {
    std::string prefix;
    Tensor parameter;
  };

  std::string prefix;
  std::unique_ptr<OptimizerOptions> options;
  std::optional<double> initial_lr;
  std::vector<int64_t> numbers;
  std::vector<Member> members;
};

std::vector<ListedGroup> list_groups(const char* operation,
                                     const std::vector<OptimizerParamGroup>& groups) {
  const detail::Numbering numbering(operation, groups);
  std::vector<ListedGroup> all;
  int64_t first_unlisted = 0;
  for (const OptimizerParamGroup& group : groups) {
    ListedGroup listed{str("param_groups.", all.size(), "."),
                       group.options().clone(),
                       group.initial_lr(),
                       numbering.groups[all.size()],
                       {}};
    for (const int64_t number : listed.numbers) {
      if (number < first_unlisted) continue;
      listed.members.push_back({str("state.", number, "."), numbering.parameters[number]});
      ++first_unlisted;
    }
    all.push_back(std::move(listed));
  }
  return all;
}

void read_group(StateReader& reader, ListedGroup& group) {
  for (const OptionSlot& slot : group.options->slots()) {
    if (slot.number != nullptr) *slot.number = reader.number(group.prefix + slot.name);
    if (slot.flag != nullptr) *slot.flag = reader.flag(group.prefix + slot.name);
  }
  const std::string initial = group.prefix + "initial_lr";
  group.initial_lr = reader.has(initial) ? std::optional(reader.number(initial)) : std::nullopt;
  if (const double rate = group.initial_lr.value_or(0); !std::isfinite(rate) || rate < 0) {
    reader.complain(initial, str("is ", rate));
  }

  const std::string key = group.prefix + "params";
  const auto count = static_cast<int64_t>(group.numbers.size());
  const size_t faults_before = reader.fault_count();
  const bool same = reader.copy(key, {count}, kInt64).to_vector<int64_t>() == group.numbers;
  if (!same && reader.fault_count() == faults_before) reader.complain(key, "ties other parameters");
}

/// A copy on the CPU of the state that was saved for a parameter, if any.
Named read_state(StateReader& reader, const UpdateRule& rule, const ListedGroup::Member& member) {
  const Tensor& parameter = member.parameter;
  const auto read = [&](const char* name) {
    return reader.copy(member.prefix + name, parameter.sizes(),
                       detail::compute_dtype(parameter.dtype()));
  };
  Named state;
  if (reader.has(member.prefix + "step")) {
    state.insert("step", full({}, reader.count(member.prefix + "step"), kInt64));
    for (const BufferRule& buffer : rule.buffers) {
      if (buffer.is_used() || (buffer.name != nullptr && reader.has(member.prefix + buffer.name))) {
        state.insert(buffer.name, read(buffer.name));
      }
    }
  }
  if (reader.has(member.prefix + detail::kMasterWeight)) {
    const Tensor master = read(detail::kMasterWeight);
    if (detail::has_master_weight(parameter)) state.insert(detail::kMasterWeight, master);
  }
  return state;
}

}  // namespace

Named FusedOptimizer::state_dict() const {
  const detail::Updater& keeper = updater("state_dict");
  Named all("State");
  for (const ListedGroup& group : list_groups("state_dict", param_groups_)) {
    const UpdateRule rule = rule_for(*group.options);
    for (const OptionSlot& slot : group.options->slots()) {
      all.insert(group.prefix + slot.name, slot.number != nullptr ? full({}, *slot.number, kFloat64)
                                                                  : full({}, *slot.flag, kBool));
    }
    if (group.initial_lr) {
      all.insert(group.prefix + "initial_lr", full({}, *group.initial_lr, kFloat64));
    }
    all.insert(group.prefix + "params", tensor(group.numbers, kInt64));

    for (const auto& [prefix, parameter] : group.members) {
      const Named state = keeper.state_of(parameter);
      for (const auto& entry : state) all.insert(prefix + entry.key(), entry->clone());
      if (!state.contains("step")) continue;
      // An option that was turned on since the last step has no buffer yet.
      for (const BufferRule& buffer : rule.buffers) {
        if (!buffer.is_used() || state.contains(buffer.name)) continue;
        all.insert(prefix + buffer.name, make_buffer(buffer, parameter));
      }
    }
  }
  return all;
}

void FusedOptimizer::load_state_dict(const Named& saved) {
  detail::Updater& keeper = updater("load_state_dict");
  std::vector<ListedGroup> groups = list_groups("load_state_dict", param_groups_);
  std::vector<detail::SavedState> states;
  StateReader reader(saved);
  for (ListedGroup& group : groups) {
    read_group(reader, group);
    const UpdateRule rule = rule_for(*group.options);
    for (const ListedGroup::Member& member : group.members) {
      states.push_back({rule, member.parameter, read_state(reader, rule, member)});
    }
  }
  reader.check();
  for (const ListedGroup& group : groups) group.options->check();

  keeper.restore(states);
  if (keeper.is_shared()) {
    // Entries that stay keep their addresses, because programs hold references to them.
    std::erase_if(state_, [&](const auto& entry) { return !keeper.has_state(entry.first); });
    keeper.write_map(state_kind(), state_);
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    // Slot by slot, because users hold references to the options.
    const std::vector<OptionSlot> from = groups[i].options->slots();
    const std::vector<OptionSlot> to = param_groups_[i].options().slots();
    for (size_t k = 0; k < to.size(); ++k) copy_value(to[k], from[k]);
    param_groups_[i].set_initial_lr(groups[i].initial_lr);
  }
}

}  // namespace spoolgrad::optim
