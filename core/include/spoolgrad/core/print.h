#pragma once

#include <cstdint>
#include <optional>

namespace spoolgrad {

/// How tensors are printed. The defaults are those of Python's `torch.set_printoptions`.
struct PrintOptions {
  /// Digits after the decimal point.
  int precision = 4;
  /// A tensor with more elements than this is summarised with "...".
  int64_t threshold = 1000;
  /// How many positions a summary shows at each end of a dimension.
  int64_t edge_items = 3;
  /// Rows are wrapped at about this many characters.
  int64_t line_width = 80;
  /// Scientific notation always, never, or (if not set) where the values call for it.
  std::optional<bool> sci_mode = std::nullopt;
};

/// Sets the options for the whole process: `set_print_options({.precision = 2})`.
void set_print_options(const PrintOptions& options);
/// The options in force.
PrintOptions get_print_options();

}  // namespace spoolgrad
