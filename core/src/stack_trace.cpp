#include "core/src/stack_trace.h"

#ifdef SPOOLGRAD_BACKTRACE_HEADER
#include SPOOLGRAD_BACKTRACE_HEADER

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

namespace spoolgrad::detail {
namespace {

constexpr size_t kDeepestStack = 128;

// A program without debug information is no error here.
void ignore_trace_error(void* /*data*/, const char* /*message*/, int /*code*/) {}

backtrace_state* trace_state() {
  static backtrace_state* const state =
      backtrace_create_state(nullptr, /*threaded=*/1, ignore_trace_error, nullptr);
  return state;
}

// Tells the user's frames from those of spoolgrad and of the standard libraries.
class UsersLines {
 public:
  void add(std::string_view file, int line, std::string_view function) {
    // A stack starts in these files, which show where the debug information puts our sources. One
    // build can spell that in several ways, such as relative and absolute.
    if (file.starts_with("./")) file.remove_prefix(2);
    for (const char* start : kStarts) {
      const size_t end = file.rfind(start);
      if (end != std::string_view::npos && lines.empty()) roots_.emplace(file.substr(0, end));
    }

    const bool is_runtime = function.starts_with("__") || file.ends_with(".c") ||
                            file.ends_with(".S") || contains(file, "include/c++/") ||
                            contains(file, "libstdc++");
    if (line > 0 && !is_runtime && !is_ours(file)) lines.push_back({std::string(file), line});
  }

  std::vector<SourceLine> lines;

 private:
  static bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  }

  bool is_ours(std::string_view file) const {
    if (contains(file, "include/spoolgrad/") || contains(file, "include/torch/")) return true;
    return std::ranges::any_of(roots_, [&](const std::string& root) {
      const auto holds_file = [&](const char* part) { return file.starts_with(root + part); };
      return std::ranges::any_of(kParts, holds_file);
    });
  }

  static constexpr const char* kStarts[] = {"core/src/stack_trace.cpp", "core/src/error.cpp",
                                            "core/src/log.cpp", "autograd/src/inspect/"};
  static constexpr const char* kParts[] = {"core/src/", "autograd/src/", "ops/src/",
                                           "nn/src/",   "cuda/src/",     "distributed/src/"};
  std::set<std::string> roots_;
};

}  // namespace

bool can_trace_stacks() { return true; }

std::vector<uintptr_t> current_stack() {
  std::vector<uintptr_t> stack;
  stack.reserve(kDeepestStack);
  const auto add = [](void* data, uintptr_t address) {
    auto& found = *static_cast<std::vector<uintptr_t>*>(data);
    found.push_back(address);
    return found.size() == kDeepestStack ? 1 : 0;
  };
  if (trace_state()) backtrace_simple(trace_state(), 0, add, ignore_trace_error, &stack);
  stack.shrink_to_fit();
  return stack;
}

std::vector<SourceLine> users_lines(const std::vector<uintptr_t>& stack) {
  UsersLines found;
  // An address has several lines where functions were inlined.
  const auto add = [](void* data, uintptr_t, const char* file, int line, const char* function) {
    if (file != nullptr) static_cast<UsersLines*>(data)->add(file, line, function ? function : "");
    return 0;
  };
  for (const uintptr_t address : stack) {
    backtrace_pcinfo(trace_state(), address, add, ignore_trace_error, &found);
  }
  return found.lines;
}

}  // namespace spoolgrad::detail

#else

namespace spoolgrad::detail {

bool can_trace_stacks() { return false; }
std::vector<uintptr_t> current_stack() { return {}; }
std::vector<SourceLine> users_lines(const std::vector<uintptr_t>& /*stack*/) { return {}; }

}  // namespace spoolgrad::detail

#endif

std::string spoolgrad::detail::called_at(const std::vector<uintptr_t>& stack) {
  const std::vector<SourceLine> lines = users_lines(stack);
  if (lines.empty()) return "";
  return "\n  called at " + lines[0].file + ':' + std::to_string(lines[0].line);
}
