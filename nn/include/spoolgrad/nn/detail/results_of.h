#pragma once

#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// `function` of each item, in order. The items are moved from.
template <class Result, class Items, class Function>
std::vector<Result> results_of(Items& items, Function function) {
  std::vector<Result> results;
  results.reserve(items.size());
  for (auto&& item : items) results.push_back(function(std::move(item)));
  return results;
}

}  // namespace spoolgrad::detail
