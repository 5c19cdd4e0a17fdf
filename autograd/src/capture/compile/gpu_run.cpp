#include "autograd/src/capture/compile/gpu_run.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "ops/src/kernels/copy.h"
#include "ops/src/kernels/map.h"

namespace spoolgrad::detail {
namespace {

using kernels::FusedMaps;

struct Formula {
  int16_t code;
  ScalarType compute;
};

std::optional<Formula> formula_of(const Program& program, const Program::Call& call) {
  if (call.kind == KernelKind::kMap) {
    const auto map = program.arguments_of<kernels::Map>(call);
    return Formula{FusedMaps::code_of(map.formula, map.part), map.compute};
  }
  if (call.kind != KernelKind::kCopy) return std::nullopt;
  const auto copy = program.arguments_of<kernels::Copy>(call);
  // A fused run does nothing after a failed check.
  if (copy.initialises && program.buffers[call.operands[0].buffer].is_kept) return std::nullopt;
  // Within one dtype a copy keeps every bit, which a round trip through another might not.
  const ScalarType compute =
      copy.from == copy.to ? copy.to : compute_dtype(copy.from == kBool ? copy.to : copy.from);
  return Formula{FusedMaps::kCopy, compute};
}

}  // namespace

bool GpuRun::try_to_add(const Program::Call& call, const Tileable& tileable) {
  const std::optional<Formula> formula = formula_of(*program_, call);
  if (!formula || (formula->compute != kFloat32 && formula->compute != kFloat64)) return false;
  if (tileable.positions > INT32_MAX || kernel_.step_count == FusedMaps::kMaxSteps) return false;
  if (kernel_.step_count > 0 &&
      (formula->compute != kernel_.compute || tileable.positions != kernel_.numel)) {
    return false;
  }
  const size_t places_before = sources_.size();
  const int layouts_before = kernel_.layout_count;
  FusedMaps::Step step{formula->code, static_cast<uint8_t>(call.operands.size()), {}};
  for (size_t k = 0; k < call.operands.size(); ++k) {
    const size_t number = first_byte_of_number(call, k);
    const std::optional<uint8_t> place = place_of({call.operands[k], number}, tileable.patterns[k]);
    if (!place) {
      sources_.resize(places_before);
      kernel_.layout_count = layouts_before;
      return false;
    }
    step.places[k] = *place;
  }
  kernel_.compute = formula->compute;
  kernel_.numel = static_cast<int32_t>(tileable.positions);
  kernel_.place_count = static_cast<int>(sources_.size());
  kernel_.steps[kernel_.step_count++] = step;
  return true;
}

std::optional<uint8_t> GpuRun::layout_of(const AccessPattern& pattern) {
  if (pattern.is_contiguous()) return FusedMaps::kContiguous;
  if (pattern.loops.size() > FusedMaps::kMaxDims) return std::nullopt;
  FusedMaps::Layout layout = {};
  int64_t reach = 0;
  for (const auto [size, stride] : pattern.loops) {
    reach += (size - 1) * std::abs(stride);
    layout.sizes[layout.dims] = static_cast<int32_t>(size);
    layout.strides[layout.dims++] = static_cast<int32_t>(stride);
  }
  if (reach > INT32_MAX) return std::nullopt;
  FusedMaps::Layout* end = kernel_.layouts + kernel_.layout_count;
  const auto number = std::find(kernel_.layouts, end, layout) - kernel_.layouts;
  if (number == FusedMaps::kMaxLayouts) return std::nullopt;
  if (number == kernel_.layout_count) kernel_.layouts[kernel_.layout_count++] = layout;
  return static_cast<uint8_t>(number);
}

std::optional<uint8_t> GpuRun::place_of(const Source& source, const AccessPattern& pattern) {
  FusedMaps::Place place{FusedMaps::kNumber, pattern.dtype, 0, {}};
  if (!source.operand.is_absent()) {
    const std::optional<uint8_t> layout = layout_of(pattern);
    if (!layout) return std::nullopt;
    place = {FusedMaps::kMemory, pattern.dtype, *layout, {}};
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Program::Operand& known = sources_[i].operand;
      if (known.buffer == source.operand.buffer && known.offset == source.operand.offset &&
          kernel_.places[i].dtype == place.dtype && kernel_.places[i].index == place.index) {
        return static_cast<uint8_t>(i);
      }
    }
  }
  if (sources_.size() == FusedMaps::kMaxPlaces) return std::nullopt;
  kernel_.places[sources_.size()] = place;
  sources_.push_back(source);
  return static_cast<uint8_t>(sources_.size() - 1);
}

// A register is free again after the last step that reads it.
void GpuRun::keep_in_registers(const std::vector<uint32_t>& buffers) {
  std::vector<int> last_steps(sources_.size());
  for (int i = 0; i < kernel_.step_count; ++i) {
    const FusedMaps::Step& step = kernel_.steps[i];
    for (int k = 0; k < step.operand_count; ++k) last_steps[step.places[k]] = i;
  }
  int busy_until[FusedMaps::kRegisters] = {};
  for (int i = 0; i < kernel_.step_count; ++i) {
    const uint8_t result = kernel_.steps[i].places[0];
    const uint32_t buffer = sources_[result].operand.buffer;
    const auto is_it = [&](const Source& it) { return it.operand.buffer == buffer; };
    // One that is also read as another dtype has a second place.
    if (std::ranges::count(buffers, buffer) == 0 || std::ranges::count_if(sources_, is_it) > 1)
      continue;
    int* free = std::ranges::find_if(busy_until, [i](int until) { return until <= i; });
    if (free == std::end(busy_until)) continue;
    *free = last_steps[result];
    kernel_.places[result].kind = FusedMaps::kRegister;
    kernel_.places[result].index = static_cast<uint8_t>(free - busy_until);
    sources_[result].operand = {};
  }
}

}  // namespace spoolgrad::detail
