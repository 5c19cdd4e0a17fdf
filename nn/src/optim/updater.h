#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "nn/src/optim/staging.h"
#include "nn/src/optim/update_rule.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {

/// The name of the float32 copy of a 16-bit parameter. Updates go to that copy, where those too
/// small for 16 bits add up, and the parameter is the copy rounded.
inline constexpr const char* kMasterWeight = "master_weight";

bool has_master_weight(const Tensor& parameter);

/// A buffer for `parameter` as it is before the first step.
Tensor make_buffer(const BufferRule& rule, const Tensor& parameter);

/// One parameter's optimizer state, under the names of Updater::state_of().
struct SavedState {
  UpdateRule rule;
  Tensor parameter;
  OrderedDict<std::string, Tensor> values;
};

/// The state of a fused optimizer, and the code that launches its kernel for each group. A step is
/// start(), add_group() for each group, and run(). All checks and allocations come before run(), so
/// after an error undo() restores everything. The lists are reused, so a warm float32 step
/// allocates nothing.
class Updater {
 public:
  void start();
  void add_group(const UpdateRule& rule, TensorList parameters);
  void run();
  /// Whether any parameter has ever had a gradient, or a state.
  bool has_updated() const { return !states_.empty(); }
  /// Several optimizers may take turns, so among others it has a while to get its first gradient.
  bool may_be_waiting() const { return round_ < 100 && census_.use_count() > 2; }
  /// Rolls back the state that was made or converted since start().
  void undo() noexcept;

  /// Brings the settings of a group into memory. False if a step that was traced with the rule
  /// `traced` cannot be replayed with `rule`.
  bool prepare_replay(size_t number, const UpdateRule& traced, const UpdateRule& rule);

  OrderedDict<std::string, Tensor> state_of(const Tensor& parameter) const;
  /// Replaces all state, or throws and changes none. Tensors that fit are written in place, so that
  /// a replayed step can go on replaying. The values must have the kernel's dtypes.
  void restore(const std::vector<SavedState>& saved);

  // For Optimizer::state(); see shared_state.cpp.
  using StateMap = optim::Optimizer::StateMap;
  bool is_shared() const { return is_shared_; }
  bool has_state(const void* key) const;
  void read_map(const StateKind& kind, const StateMap& map,
                const std::vector<optim::OptimizerParamGroup>& groups);
  void write_map(const StateKind& kind, StateMap& map, bool has_stepped = false);
  /// Changes when a tensor of the map is replaced or dropped, which a replay could not follow.
  uint64_t layout_version() const { return layout_version_; }

 private:
  static constexpr int kBuffers = kernels::ParameterList::kBuffers;

  struct State {
    /// Also keeps the address by which this state is found from being reused.
    Tensor parameter;
    Tensor step;
    Tensor master;
    /// Whether `master` is that of an earlier parameter.
    bool master_is_tied = false;
    std::array<Tensor, kBuffers> buffers;
    std::array<const char*, kBuffers> buffer_names{};
    /// The last round that listed the parameter. A tied weight is listed twice in one. It is 0
    /// while no step has used these tensors.
    uint64_t round = 0;
    /// The last call of read_map() that found the parameter in a group, with an entry.
    uint64_t listed = 0;
  };

  /// A group's settings where the kernel reads them, and what was last put there.
  struct Settings {
    Tensor memory;
    std::optional<kernels::OptimizerSettings> stored;
  };

  struct Group {
    UpdateRule rule;
    /// The parameters to update in this round.
    std::vector<State*> members;
    /// One for each device that a member has been on.
    std::vector<Settings> settings;
  };

  class Launch;

  void read_entry(const StateSlots& entry, const Tensor& parameter);
  void separate_buffers(const StateMap& map);
  void replace(Tensor& place, Tensor value);
  void prepare_state(const UpdateRule& rule, State& state);
  static Settings& settings_on(Device device, Group& group);
  static void refresh_settings(Settings& settings, const UpdateRule& rule);
  void update_group(Group& group);
  void update_through_copies(Launch& pending, const char* name, const State& state);

  /// All updaters share one, so that they can count each other.
  static std::shared_ptr<const char> census() {
    static const auto* shared = new auto(std::make_shared<const char>());
    return *shared;
  }

  std::shared_ptr<const char> census_ = census();
  std::unordered_map<const TensorImpl*, State> states_;
  std::vector<Group> groups_;
  size_t group_count_ = 0;
  uint64_t round_ = 0;

  bool is_shared_ = false;
  uint64_t reading_ = 0;
  uint64_t layout_version_ = 0;
  uint64_t separated_version_ = 0;

  // These last for one step.
  std::vector<std::pair<Tensor*, Tensor>> replaced_;
  std::map<ElementsKey, const State*> first_users_;
  Staging staged_parameters_, staged_gradients_;
};

}  // namespace spoolgrad::detail
