#pragma once

#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <map>
#include <string>
#include <vector>

#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {

/// A checkpoint's key for `key` of a part.
inline std::string full_key(const std::string& part, const std::string& key) {
  return key.empty() ? part : part + "." + key;
}

/// An optimizer knows its parameters by number, and the numbers change when a model registers its
/// layers in another order. A checkpoint also saves the keys that they have in its other parts.
class ParameterNames {
 public:
  /// `parts` has the present state of each part, which shares the parameters' memory.
  explicit ParameterNames(const OrderedDict<std::string, nn::StateDict>& parts);

  /// Adds "param_names" to the state of `optimizer`.
  void add_to(nn::StateDict& state, const optim::Optimizer& optimizer) const;

  /// Undoes that for a state from `file`, and gives each parameter the number that it has now.
  nn::StateDict renumbered(const nn::StateDict& saved, const optim::Optimizer& optimizer,
                           const nn::StateDict& file) const;

 private:
  using Names = std::vector<std::string>;

  /// By number. A name is empty if no other part has the parameter.
  Names names_of(const optim::Optimizer& optimizer) const;
  Names infer_saved_names(const Names& names, const nn::StateDict& file) const;
  std::vector<int64_t> match(const Names& saved, const Names& names) const;

  /// The keys of all parts, in order.
  OrderedDict<std::string, ElementsKey> keys_;
  /// Tied weights go by their first name.
  std::map<ElementsKey, std::string> first_names_;
};

}  // namespace spoolgrad::detail
