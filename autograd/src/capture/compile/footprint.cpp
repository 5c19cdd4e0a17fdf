#include "autograd/src/capture/compile/footprint.h"

#include <algorithm>

namespace spoolgrad::detail {

bool Footprint::conflicts_with(const Program::Call& call) const {
  return std::ranges::any_of(call.operands, [&](const Program::Operand& operand) {
    if (operand.is_absent()) return false;
    const auto known = uses_.find(program_->memory_of(operand));
    return known != uses_.end() && (known->second.is_written || operand.is_written());
  });
}

int64_t Footprint::rows_with(const Program::Call& call, const Tileable& tileable) const {
  int64_t rows = std::gcd(rows_, tileable.positions);
  for (size_t k = 0; k < call.operands.size(); ++k) {
    if (call.operands[k].is_absent()) continue;
    const uint32_t memory = program_->memory_of(call.operands[k]);
    Use use = use_of(call, &tileable, k);
    if (const auto known = uses_.find(memory); known != uses_.end()) use.join(known->second);
    for (size_t j = 0; j < k; ++j) {
      const Program::Operand& other = call.operands[j];
      if (!other.is_absent() && program_->memory_of(other) == memory) {
        use.join(use_of(call, &tileable, j));
      }
    }
    if (use.is_written) rows = std::gcd(rows, use.slabs.count);
  }
  return rows;
}

void Footprint::add(const Program::Call& call, const Tileable* tileable) {
  rows_ = tileable != nullptr ? rows_with(call, *tileable) : 1;
  for (size_t k = 0; k < call.operands.size(); ++k) {
    if (call.operands[k].is_absent()) continue;
    const Use use = use_of(call, tileable, k);
    const auto [known, is_new] = uses_.emplace(program_->memory_of(call.operands[k]), use);
    if (!is_new) known->second.join(use);
  }
}

Footprint::Use Footprint::use_of(const Program::Call& call, const Tileable* tileable,
                                 size_t operand) const {
  const Program::Operand& it = call.operands[operand];
  if (tileable == nullptr || tileable->patterns[operand].loops.empty())
    return {{}, it.is_written()};
  return {{tileable->patterns[operand], program_->buffers[it.buffer], it.offset}, it.is_written()};
}

}  // namespace spoolgrad::detail
