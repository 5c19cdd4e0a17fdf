#pragma once

#include <spoolgrad/nn/data/csv.h>

#include <cstdint>
#include <string>
#include <vector>

namespace examples {

/// A table's columns as the inputs of a network.
struct Features {
  /// float32 [rows, features], all finite.
  spoolgrad::Tensor inputs;
  /// A line for each column that was left out, with the reason.
  std::vector<std::string> left_out;
};

/// Standardises numbers and one-hot encodes categories, in all columns but `excluded`. Means and
/// categories come from `training_rows` alone, so nothing of the held-out rows leaks into training.
Features make_features(const spoolgrad::data::Table& table, const std::vector<int64_t>& excluded,
                       const spoolgrad::Tensor& training_rows);

/// A user's text without the characters that would control a terminal.
std::string printable(const std::string& text);

}  // namespace examples
