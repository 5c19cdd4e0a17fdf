#include <algorithm>
#include <vector>

#include "autograd/src/capture/compile/program.h"
#include "autograd/src/capture/compile/slab.h"
#include "ops/src/kernels/copy.h"

namespace spoolgrad::detail {
namespace {

using Positions = std::vector<size_t>;

bool has_one_in(const Positions& sorted, size_t after, size_t last) {
  const auto next = std::ranges::upper_bound(sorted, after);
  return next != sorted.end() && *next <= last;
}

// Whether a call fills a whole temporary with the bytes of one stretch of another buffer.
bool is_plain_copy(const Program& program, const Program::Call& call) {
  if (call.kind != KernelKind::kCopy || call.operands[1].is_absent()) return false;
  const Program::Operand& source = call.operands[1];
  // cuBLAS chooses its algorithm by the alignment, which is known only for a whole temporary.
  if (program.device.is_cuda() && (source.offset != 0 || program.buffers[source.buffer].is_kept)) {
    return false;
  }
  const std::optional<Tileable> copy = as_tileable(program, call);
  return copy && !program.buffers[call.operands[0].buffer].is_kept &&
         overwrites_buffer(program, call, *copy, 0) && copy->patterns[1].is_contiguous() &&
         copy->patterns[1].dtype == copy->patterns[0].dtype;
}

// While neither side of a copy changes, its readers can read the source. That leaves the copy dead.
void bypass_copies(Program& program) {
  std::vector<Positions> writers_of_memory(program.buffers.size());
  Positions last_use(program.buffers.size());
  Positions last_write(program.buffers.size());
  for (size_t i = 0; i < program.calls.size(); ++i) {
    for (const Program::Operand& operand : program.calls[i].operands) {
      if (operand.is_absent()) continue;
      last_use[operand.buffer] = i;
      if (!operand.is_written()) continue;
      last_write[operand.buffer] = i;
      writers_of_memory[program.memory_of(operand)].push_back(i);
    }
  }

  std::vector<Program::Operand> sources(program.buffers.size());
  for (size_t i = 0; i < program.calls.size(); ++i) {
    Program::Call& call = program.calls[i];
    for (Program::Operand& operand : call.operands) {
      if (operand.is_absent() || sources[operand.buffer].is_absent()) continue;
      operand.offset += sources[operand.buffer].offset;
      operand.buffer = sources[operand.buffer].buffer;
    }
    if (!is_plain_copy(program, call)) continue;
    const uint32_t copy = call.operands[0].buffer;
    const Positions& writers = writers_of_memory[program.memory_of(call.operands[1])];
    if (last_write[copy] == i && !has_one_in(writers, i, last_use[copy])) {
      sources[copy] = call.operands[1];
    }
  }
}

void drop_dead_calls(Program& program) {
  std::vector<bool> is_needed;
  for (const Program::Buffer& buffer : program.buffers) is_needed.push_back(buffer.is_kept);
  for (size_t i = program.calls.size(); i-- > 0;) {
    Program::Call& call = program.calls[i];
    const auto writes_needed = [&](const Program::Operand& it) {
      return !it.is_absent() && it.is_written() && is_needed[it.buffer];
    };
    if (is_pure(call.kind) && std::ranges::none_of(call.operands, writes_needed)) {
      call.fate = Program::kDropped;
      continue;
    }
    for (const Program::Operand& operand : call.operands) {
      if (!operand.is_absent()) is_needed[operand.buffer] = true;
    }
  }
}

}  // namespace

void simplify(Program& program) {
  bypass_copies(program);
  drop_dead_calls(program);
}

}  // namespace spoolgrad::detail
