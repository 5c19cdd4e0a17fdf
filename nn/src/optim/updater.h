#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "nn/src/optim/update_rule.h"

namespace spoolgrad::detail {

/// A buffer for `parameter` as it is before the first step.
Tensor make_buffer(const BufferRule& rule, const Tensor& parameter);

/// The state of a fused optimizer, and the way from its groups to its kernel. A step is start(),
/// add_group() for each group, and run(). All checks come before run(), so an error changes
/// nothing. The lists are reused, so a warm step allocates nothing.
class Updater {
 public:
  void start();
  void add_group(const UpdateRule& rule, TensorList parameters);
  void run();

  /// Brings the settings of a group into memory. False if a captured step that was recorded under
  /// the one rule cannot follow the other.
  bool prepare_replay(size_t number, const UpdateRule& recorded, const UpdateRule& rule);

  OrderedDict<std::string, Tensor> state_of(const Tensor& parameter) const;
  /// Sets the state that `values` name, as state_of() does. State that exists is written in place;
  /// otherwise the values themselves are kept, so they must suit the kernel.
  void restore(const UpdateRule& rule, const Tensor& parameter,
               const OrderedDict<std::string, Tensor>& values);

 private:
  static constexpr int kBuffers = kernels::ParameterList::kBuffers;

  struct State {
    /// Also keeps the address by which this state is found from being reused.
    Tensor parameter;
    Tensor step;
    std::array<Tensor, kBuffers> buffers;
    std::array<const char*, kBuffers> buffer_names{};
    /// The last round that listed the parameter. A tied weight is listed twice in one.
    uint64_t round = 0;
  };

  struct Group {
    UpdateRule rule;
    /// The parameters to update in this round.
    std::vector<State*> members;
    /// The settings where the kernel reads them, and what was last put there.
    Tensor settings;
    kernels::OptimizerSettings stored;
  };

  class Launch;

  static void prepare_state(const UpdateRule& rule, State& state);
  static void refresh_settings(Group& group, const UpdateRule& rule);
  static void update_group(Group& group);

  std::unordered_map<const TensorImpl*, State> states_;
  std::vector<Group> groups_;
  size_t group_count_ = 0;
  uint64_t round_ = 0;
};

}  // namespace spoolgrad::detail
