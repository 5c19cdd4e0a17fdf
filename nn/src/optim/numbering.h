#pragma once

#include <spoolgrad/nn/optim/optimizer.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace spoolgrad::detail {

/// An optimizer's parameters as its state numbers them: through all groups, a tied one once.
struct Numbering {
  Numbering(const char* operation, const std::vector<optim::OptimizerParamGroup>& param_groups) {
    std::unordered_map<const TensorImpl*, int64_t> numbers;
    for (const optim::OptimizerParamGroup& group : param_groups) {
      groups.emplace_back();
      for (const Tensor& parameter : group.params()) {
        const auto [entry, is_new] =
            numbers.try_emplace(&parameter.impl(operation), numbers.size());
        if (is_new) parameters.push_back(parameter);
        groups.back().push_back(entry->second);
      }
    }
  }

  /// By number. Numbers rise in the order in which the groups first list their parameters.
  std::vector<Tensor> parameters;
  /// The numbers in each group.
  std::vector<std::vector<int64_t>> groups;
};

}  // namespace spoolgrad::detail
