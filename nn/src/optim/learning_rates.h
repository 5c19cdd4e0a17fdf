#pragma once

#include <spoolgrad/nn/optim/optimizer.h>

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "nn/src/optim/option_tools.h"
#include "nn/src/state_reader.h"

// How schedulers reach the learning rates of an optimizer's groups.

namespace spoolgrad::detail {

inline std::vector<double> rates_of(const optim::Optimizer& optimizer) {
  std::vector<double> rates;
  rates.reserve(optimizer.param_groups().size());
  for (const auto& group : optimizer.param_groups()) rates.push_back(group.options().get_lr());
  return rates;
}

/// Sets all of the rates, or throws and sets none. The groups keep their initial_lr().
inline void set_rates(const char* operation, optim::Optimizer& optimizer,
                      const std::vector<double>& rates, bool is_start = false) {
  std::vector<optim::OptimizerParamGroup>& groups = optimizer.param_groups();
  SPOOLGRAD_REQUIRE(rates.size() == groups.size(), operation, "there are ", rates.size(),
                    " learning rates for ", groups.size(), " parameter groups");
  for (const double rate : rates) check_not_negative(operation, "a learning rate", rate);
  for (size_t i = 0; i < rates.size(); ++i) {
    const std::optional<double> initial = groups[i].initial_lr();
    groups[i].options().set_lr(rates[i]);
    groups[i].set_initial_lr(initial, is_start);
  }
}

/// A saved rate for each group.
inline std::vector<double> read_rates(StateReader& reader, const std::string& key,
                                      const optim::Optimizer& optimizer) {
  const auto groups = static_cast<int64_t>(optimizer.param_groups().size());
  std::vector<double> rates = reader.copy(key, {groups}, kFloat64).to_vector<double>();
  for (const double rate : rates) {
    if (!std::isfinite(rate) || rate < 0) reader.complain(key, str("holds the rate ", rate));
  }
  return rates;
}

}  // namespace spoolgrad::detail
