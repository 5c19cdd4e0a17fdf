#include "autograd/src/capture/compile/listing.h"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <string_view>

#include "autograd/src/capture/compile/slab.h"

namespace spoolgrad::detail {

std::string name_of_run(const Program& program, const Group& run) {
  constexpr size_t kMaxNames = 4;
  std::vector<std::string_view> names;
  std::string text = "fused";
  for (const uint32_t position : run.calls) {
    const std::string_view name = program.calls[position].name;
    if (std::ranges::count(names, name) > 0) continue;
    if (names.size() == kMaxNames) return text + ", ...";
    text += str(names.empty() ? ": " : ", ", name);
    names.push_back(name);
  }
  return text;
}

std::string count_of(size_t kernels, size_t steps) {
  return str(kernels, kernels == 1 ? " kernel in " : " kernels in ", steps,
             steps == 1 ? " step" : " steps");
}

Listing::Listing(const Program& program, const std::vector<Group>& groups) : steps_(groups.size()) {
  const auto add = [&](const Program::Call& call, bool is_fused, size_t run_length) {
    const std::optional<Tileable> known = as_tileable(program, call);
    const int64_t elements = known ? known->patterns[0].elements() : 0;
    lines_.push_back({call.name, call.number, call.fate, is_fused, run_length, elements});
    kernels_ += call.number != Program::kAbsent ? 1 : 0;
  };
  for (const Group& group : groups) {
    for (const uint32_t position : group.calls) {
      const bool is_first = group.is_fused() && position == group.calls[0];
      add(program.calls[position], group.is_fused(), is_first ? group.calls.size() : 0);
    }
  }
  for (const Program::Fate fate : {Program::kHoisted, Program::kDropped}) {
    for (const Program::Call& call : program.calls) {
      if (call.fate == fate) add(call, false, 0);
    }
  }
}

void Listing::print(std::ostream& out, size_t first, const Shapes& shapes) const {
  Program::Fate section = Program::kRuns;
  for (const Line& line : lines_) {
    if (std::exchange(section, line.fate) != line.fate) {
      out << (line.fate == Program::kHoisted ? "computed once:\n" : "dropped:\n");
    }
    if (line.run_length > 0) out << str("       ", line.run_length, " fused:\n");
    const bool is_added = line.number == Program::kAbsent;
    const std::string sizes = shapes && !is_added ? shapes(first + line.number)
                              : line.elements > 0 ? str(' ', line.elements, " elements")
                                                  : "";
    out << str(std::setw(5), is_added ? "" : str(first + line.number + 1), "  ", std::left,
               std::setw(sizes.empty() ? 0 : 24), str(line.is_fused ? "| " : "", line.name), sizes,
               '\n');
  }
}

}  // namespace spoolgrad::detail
