#pragma once

#include <spoolgrad/autograd/node.h>
#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// A look at the tape. Looking changes no .grad(), frees nothing and calls no hook.

namespace spoolgrad {
namespace detail {
class TapeReader;
class Observer;
}  // namespace detail

namespace autograd {

/// A result of an entry.
struct TapeOutput {
  /// What set_name or a module called it, or nothing.
  std::string name;
  std::vector<int64_t> sizes;
  ScalarType dtype = kFloat32;
  /// Its elements, as detach() gives them. Undefined unless they are few, or something saved them;
  /// see KeepValuesGuard.
  Tensor value;
};

/// An argument of an entry: the result of an earlier one, or a constant, which needs no gradient.
struct TapeInput {
  /// The index of that entry, and which of its outputs. A constant has no entry.
  std::optional<size_t> entry;
  size_t output = 0;
  /// Which of the operation's arguments it is.
  size_t position = 0;
  /// What the table calls it: its name, or else "%3", "%3.1", a number such as "0.5", or "const".
  std::string label;
  /// Its elements, where they are known. A number is a tensor of no dimensions.
  Tensor value;
};

/// A tensor that an entry has saved for backward.
struct TapeSaved {
  /// The label of an input, "result", or else its dtype and shape.
  std::string label;
  /// The size of its elements.
  int64_t bytes = 0;
  /// Undefined if it has been overwritten since.
  Tensor value;
};

/// One call of a module.
struct TapeModuleCall {
  /// Where the module is registered, such as "layers.0.linear1". The outermost one has no path.
  std::string path;
  /// Tells the calls of one tape apart.
  size_t id = 0;
};

/// A recorded operation, or a leaf.
struct TapeEntry {
  /// Its place on the tape, from 0.
  size_t index = 0;
  /// Such as "mul", the name of a custom Function, or "leaf".
  std::string operation;
  /// Whether it is a leaf, and whether it is a custom Function.
  bool is_leaf = false;
  bool is_custom = false;
  /// In the operation's order. An optional argument that was not given is left out.
  std::vector<TapeInput> inputs;
  std::vector<TapeOutput> outputs;
  /// The path of the module that ran it, or that owns the leaf.
  std::string module;
  /// The calls that were under way, outermost first. A leaf has those of its first use.
  std::vector<TapeModuleCall> calls;
  std::vector<TapeSaved> saved;
  /// Whether backward has freed what it saved.
  bool is_freed = false;

  /// The sum of the saved tensors' bytes.
  int64_t saved_bytes() const;
};

/// The entries behind a tensor in the order of recording, each leaf just before its first use.
class Tape {
 public:
  /// The entries, by iterator or by index. An index out of range throws.
  std::vector<TapeEntry>::const_iterator begin() const { return entries_.begin(); }
  std::vector<TapeEntry>::const_iterator end() const { return entries_.end(); }
  const TapeEntry& operator[](size_t index) const;
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  /// The bytes of the tensors that are saved for backward. What several entries share counts once.
  int64_t saved_bytes() const { return saved_bytes_; }

  /// Writes the graph for Graphviz.
  void write_dot(const std::string& path) const;
  /// Writes one page that draws the graph and steps through it, forward and then backward.
  void write_html(const std::string& path) const;
  /// The text of that page.
  std::string html() const;

 private:
  friend class detail::TapeReader;

  std::vector<TapeEntry> entries_;
  int64_t saved_bytes_ = 0;
  Edge root_;
  std::vector<Node*> nodes_;  // one for each entry; the root keeps them alive
};

/// The tape that led to `tensor`. It is empty if the tensor does not require grad.
Tape tape_of(const Tensor& tensor);

/// Prints a table with a row for each entry.
std::ostream& operator<<(std::ostream& out, const Tape& tape);

/// While one lives, each operation that its thread records keeps a copy of its results and
/// constants, for tape_of to show. Otherwise the tape has only what derivatives need, and small
/// results.
class KeepValuesGuard {
 public:
  KeepValuesGuard();
  KeepValuesGuard(const KeepValuesGuard&) = delete;
  KeepValuesGuard& operator=(const KeepValuesGuard&) = delete;
  ~KeepValuesGuard();

 private:
  std::unique_ptr<detail::Observer> observer_;
};

}  // namespace autograd
}  // namespace spoolgrad
