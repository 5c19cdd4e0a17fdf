#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spoolgrad::detail {

struct SourceLine {
  std::string file;
  int line = 0;
};

/// Whether the library was built with libbacktrace. Without it, every stack is empty.
bool can_trace_stacks();

/// The addresses of the calls that are under way. Taking them is quick; looking them up is not.
std::vector<uintptr_t> current_stack();

/// The calls of a stack that the user's code made, innermost first, where it has debug information.
std::vector<SourceLine> users_lines(const std::vector<uintptr_t>& stack);

/// A line to end a message with, which names the first of those. Empty if there is none.
std::string called_at(const std::vector<uintptr_t>& stack);

}  // namespace spoolgrad::detail
