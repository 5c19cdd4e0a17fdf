#pragma once

#include <spoolgrad/autograd/tape.h>

#include <map>
#include <unordered_map>
#include <vector>

#include "autograd/src/engine/entry.h"

namespace spoolgrad::detail {

/// Turns the entries behind a tensor into a Tape.
class TapeReader {
 public:
  static autograd::Tape read(const Tensor& tensor);

  /// What a tape was read from.
  static const Edge& root_of(const autograd::Tape& tape) { return tape.root_; }
  static Entry& entry_at(const autograd::Tape& tape, size_t index) {
    return static_cast<Entry&>(*tape.nodes_[index]);
  }

 private:
  void add(Entry& entry, const Scope* call);
  void add_calls(const Scope* call, std::vector<autograd::TapeModuleCall>& calls);
  void add_inputs(const Entry& entry, autograd::TapeEntry& shown) const;
  void add_saved(const Entry& entry, autograd::TapeEntry& shown);
  void count_saved(const Tensor& tensor);
  autograd::TapeOutput& output_at(const Edge& edge);
  std::string label_of(const Edge& edge) const;

  autograd::Tape tape_;
  std::unordered_map<const Entry*, size_t> indices_;
  std::unordered_map<const Scope*, autograd::TapeModuleCall> calls_;
  /// For each storage, the bytes that are saved from each offset.
  std::unordered_map<const Storage*, std::map<int64_t, int64_t>> saved_parts_;
};

}  // namespace spoolgrad::detail
