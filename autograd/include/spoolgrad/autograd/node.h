#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace spoolgrad::autograd {

/// libtorch's two names for a list of tensors.
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;

/// Where a gradient goes: to output number `input_nr` of the entry `function`.
struct Edge {
  detail::Ref<Node> function;
  uint32_t input_nr = 0;

  /// Whether it leads anywhere.
  bool is_valid() const { return static_cast<bool>(function); }
};

/// An entry of the tape, as Tensor::grad_fn() shows it.
class Node : public detail::Counted {
 public:
  /// The operation's name in the style of Python, such as "MulBackward".
  std::string name() const;

  /// One edge for each input. That of an input that needs no gradient is not valid.
  ArrayRef<Edge> next_edges() const;
  const Edge& next_edge(size_t index) const { return next_edges()[index]; }

  /// How many gradients the entry takes, and how many it gives.
  uint32_t num_inputs() const;
  uint32_t num_outputs() const { return static_cast<uint32_t>(next_edges().size()); }

  /// The sequence number: it grows in the order of recording, and is negative for a leaf.
  int64_t sequence_nr() const;

 protected:
  Node() = default;
};

/// Prints `<MulBackward>`, or `None`.
std::ostream& operator<<(std::ostream& out, const detail::Ref<Node>& node);

}  // namespace spoolgrad::autograd
