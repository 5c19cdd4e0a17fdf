#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/ops/creation.h>

#include <unordered_map>

#include "core/src/dtypes.h"
#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/state_reader.h"
#include "nn/src/optim/updater.h"

// A built-in optimizer as named tensors. The names are those of Python's nested dictionaries.

namespace spoolgrad::optim {
namespace {

using detail::BufferRule;
using detail::OptionSlot;
using detail::StateReader;
using detail::UpdateRule;
using Named = OrderedDict<std::string, Tensor>;

/// A group as a state_dict sees it. Parameters are numbered through all groups, a tied one once.
struct ListedGroup {
  struct Member {
    std::string prefix;
    Tensor parameter;
  };

  std::string prefix;
  std::unique_ptr<OptimizerOptions> options;
  std::vector<int64_t> numbers;
  std::vector<Member> members;
};

std::vector<ListedGroup> list_groups(const char* operation,
                                     const std::vector<OptimizerParamGroup>& groups) {
  std::vector<ListedGroup> all;
  std::unordered_map<const detail::TensorImpl*, int64_t> numbers;
  for (const OptimizerParamGroup& group : groups) {
    ListedGroup listed{str("param_groups.", all.size(), "."), group.options().clone(), {}, {}};
    for (const Tensor& parameter : group.params()) {
      const auto [entry, is_new] = numbers.try_emplace(&parameter.impl(operation), numbers.size());
      listed.numbers.push_back(entry->second);
      if (is_new) listed.members.push_back({str("state.", entry->second, "."), parameter});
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
  const std::string key = group.prefix + "params";
  const auto count = static_cast<int64_t>(group.numbers.size());
  const size_t faults_before = reader.fault_count();
  const bool same = reader.copy(key, {count}, kInt64).to_vector<int64_t>() == group.numbers;
  if (!same && reader.fault_count() == faults_before) reader.complain(key, "ties other parameters");
}

/// The state that a parameter is to have. What it has now, and the saved state lacks, starts again.
Named read_state(StateReader& reader, const UpdateRule& rule, const ListedGroup::Member& member,
                 const Named& present) {
  const Tensor& parameter = member.parameter;
  const bool was_saved = reader.has(member.prefix + "step");
  Named state;
  if (!was_saved && present.is_empty()) return state;

  const int64_t step = was_saved ? reader.count(member.prefix + "step") : 0;
  state.insert("step", full({}, step, TensorOptions(parameter.device()).dtype(kInt64)));
  for (const BufferRule& buffer : rule.buffers) {
    if (buffer.name == nullptr) continue;
    const std::string key = member.prefix + buffer.name;
    if (was_saved && (buffer.is_used() || reader.has(key))) {
      const ScalarType dtype = detail::compute_dtype(parameter.dtype());
      state.insert(buffer.name, reader.copy(key, parameter.sizes(), dtype, parameter.device()));
    } else if (present.contains(buffer.name)) {
      state.insert(buffer.name, make_buffer(buffer, parameter));
    }
  }
  return state;
}

}  // namespace

Named FusedOptimizer::state_dict() const {
  Named all("State");
  for (const ListedGroup& group : list_groups("state_dict", param_groups_)) {
    const UpdateRule rule = rule_for(*group.options);
    for (const OptionSlot& slot : group.options->slots()) {
      all.insert(group.prefix + slot.name, slot.number != nullptr ? full({}, *slot.number, kFloat64)
                                                                  : full({}, *slot.flag, kBool));
    }
    all.insert(group.prefix + "params", tensor(group.numbers, kInt64));

    for (const auto& [prefix, parameter] : group.members) {
      const Named state = state_of(parameter);
      if (state.is_empty()) continue;
      for (const auto& entry : state) all.insert(prefix + entry.key(), entry->clone());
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
  std::vector<Named> states;
  StateReader reader(saved);
  for (ListedGroup& group : groups) {
    read_group(reader, group);
    const UpdateRule rule = rule_for(*group.options);
    for (const ListedGroup::Member& member : group.members) {
      states.push_back(read_state(reader, rule, member, keeper.state_of(member.parameter)));
    }
  }
  reader.check();
  for (const ListedGroup& group : groups) group.options->check();

  auto state = states.begin();
  for (size_t i = 0; i < groups.size(); ++i) {
    // Slot by slot, because users hold references to the options.
    const std::vector<OptionSlot> from = groups[i].options->slots();
    const std::vector<OptionSlot> to = param_groups_[i].options().slots();
    for (size_t k = 0; k < to.size(); ++k) copy_value(to[k], from[k]);

    const UpdateRule rule = rule_for(*groups[i].options);
    for (const auto& member : groups[i].members) keeper.restore(rule, member.parameter, *state++);
  }
}

}  // namespace spoolgrad::optim
