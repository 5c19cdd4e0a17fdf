#include <spoolgrad/autograd/node.h>

#include <ostream>
#include <string>
#include <string_view>

#include "autograd/src/engine/entry.h"

// An entry as grad_fn() shows it, under a name like those of PyTorch: MulBackward.

namespace spoolgrad::autograd {

std::string Node::name() const {
  const auto& entry = static_cast<const detail::Entry&>(*this);
  if (entry.is_leaf()) return "AccumulateGrad";
  std::string name;
  bool starts_word = true;
  for (const char letter : std::string_view(entry.operation)) {
    const bool raise = starts_word && letter >= 'a' && letter <= 'z';
    starts_word = letter == '_';
    if (!starts_word) name += raise ? static_cast<char>(letter - 'a' + 'A') : letter;
  }
  return name + "Backward";
}

ArrayRef<Edge> Node::next_edges() const { return static_cast<const detail::Entry&>(*this).inputs; }

uint32_t Node::num_inputs() const {
  return static_cast<const detail::Entry&>(*this).outputs.size();
}

int64_t Node::sequence_nr() const { return static_cast<const detail::Entry&>(*this).sequence; }

std::ostream& operator<<(std::ostream& out, const detail::Ref<Node>& node) {
  return node ? out << '<' << node->name() << '>' : out << "None";
}

}  // namespace spoolgrad::autograd
