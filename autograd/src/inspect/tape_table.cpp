#include <spoolgrad/autograd/tape.h>

#include <ostream>
#include <string>

#include "core/src/text_table.h"

namespace spoolgrad::autograd {
namespace {

using detail::append_item;
using detail::TextTable;

// The row names its module, so a parameter of that module needs no path.
template <class Tensors>
std::string labels_of(const Tensors& tensors, const std::string& module) {
  const std::string prefix = module + ".";
  std::string list;
  for (const auto& tensor : tensors) {
    append_item(list, tensor.label.substr(tensor.label.starts_with(prefix) ? prefix.size() : 0));
  }
  return list;
}

std::vector<std::string> row_of(const TapeEntry& entry) {
  std::string names;
  std::string shapes;
  for (const TapeOutput& output : entry.outputs) {
    if (!output.name.empty()) append_item(names, output.name);
    append_item(shapes, str(IntArrayRef(output.sizes)));
    if (output.dtype != kFloat32) shapes += str(' ', output.dtype);
  }
  return {str('%', entry.index),
          names,
          entry.operation,
          labels_of(entry.inputs, entry.module),
          shapes,
          entry.module,
          entry.is_freed ? "(freed)" : labels_of(entry.saved, entry.module),
          entry.saved.empty() ? "" : str(entry.saved_bytes())};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tape& tape) {
  if (tape.empty()) return out << "no entries: the tensor does not require grad\n";
  TextTable table({{"entry"},
                   {"name"},
                   {"operation"},
                   {"inputs"},
                   {"shape"},
                   {"module"},
                   {"saved"},
                   {"bytes", TextTable::kRight}});
  for (const TapeEntry& entry : tape) table.add_row(row_of(entry));
  return out << table << detail::format_count(static_cast<int64_t>(tape.size()), "entry", "entries")
             << ", " << detail::format_bytes(tape.saved_bytes()) << " saved for backward\n";
}

}  // namespace spoolgrad::autograd
