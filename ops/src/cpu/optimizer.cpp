#include "ops/src/kernels/optimizer.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/optimizer_formulas.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::OptimizerSettings;
using kernels::ParameterList;

/// Threads share out blocks of this many elements, so that no two write to one cache line.
constexpr int64_t kUpdateBlock = 64;
// Understate the cost, so that updates use threads only where the products do. Otherwise the
// halves of a weight would move between the cores' caches at every step.
constexpr int64_t kCostPerElement = 1;

/// A parameter, its gradient and its buffers.
template <class T>
using Arrays = std::array<T*, ParameterList::kStep>;

/// One vector at the same place in each of the arrays. The last of a parameter may be partial.
template <class T>
struct Position {
  bool has(int array) const { return arrays[array] != nullptr; }
  Vec<T> load(int array) const { return chunk.load(arrays[array]); }
  void store(int array, Vec<T> value) const { chunk.store(arrays[array], value); }

  const Arrays<T>& arrays;
  Chunk<T> chunk;
};

constexpr int operand_of(int parameter, int part) {
  return 1 + parameter * ParameterList::kOperands + part;
}

template <class T, class Formula>
[[gnu::flatten]] void update_range(const Formula& shared, Pointers data, int parameter,
                                   int64_t begin, int64_t end) {
  // The formula and the arrays are local, so no store can alias them and they stay in registers.
  const Formula formula = shared;
  Arrays<T> arrays;
  for (size_t k = 0; k < arrays.size(); ++k) arrays[k] = data.get<T>(operand_of(parameter, k));
  for_chunks<T>(begin, end - begin, [&](Chunk<T> chunk) { formula(Position<T>{arrays, chunk}); });
}

/// The blocks of all the parameters form one loop, so that threads share the small ones too.
template <class T, class Formula>
void update_parameters(const ParameterList& parameters, Pointers data) {
  int64_t steps[ParameterList::kCapacity];
  int64_t first_block[ParameterList::kCapacity + 1] = {};
  for (int i = 0; i < parameters.count; ++i) {
    auto* counter = data.get<int64_t>(operand_of(i, ParameterList::kStep));
    steps[i] = counter != nullptr ? ++*counter : 1;
    first_block[i + 1] = first_block[i] + divide_up(parameters.numel[i], kUpdateBlock);
  }

  const auto update_blocks = [&](int64_t begin, int64_t end) {
    // Parameters are nearly always at the same step, and then share one formula and its powers.
    std::optional<Formula> formula;
    int64_t formula_step = 0;
    for (int i = 0; i < parameters.count; ++i) {
      const int64_t from = std::max<int64_t>(begin - first_block[i], 0) * kUpdateBlock;
      const int64_t to = std::min((end - first_block[i]) * kUpdateBlock, parameters.numel[i]);
      if (from >= to) continue;
      if (!formula || steps[i] != formula_step) {
        formula.emplace(*data.get<const OptimizerSettings>(0), formula_step = steps[i]);
      }
      update_range<T>(*formula, data, i, from, to);
    }
  };
  detail::parallel_for(first_block[parameters.count], kUpdateBlock * kCostPerElement,
                       update_blocks);
}

template <template <class> class Formula>
void run_step(const kernels::OptimizerStep<Formula>& kernel, Pointers data) {
  detail::dispatch<float, double>("step", kernel.parameters.dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    update_parameters<T, Formula<Vec<T>>>(kernel.parameters, data);
  });
}

}  // namespace

template <>
void run(const kernels::StoreSettings& kernel, Pointers data) {
  *data.get<OptimizerSettings>(0) = kernel.settings;
}

template <>
void run(const kernels::SyncMasterWeight& kernel, Pointers data) {
  const ConvertRun narrow = converter(kernel.dtype, kFloat32);
  const ConvertRun widen = converter(kFloat32, kernel.dtype);
  detail::parallel_for(kernel.numel, kCostPerElement, [&](int64_t begin, int64_t end) {
    constexpr int64_t kBlock = 1024;
    for (; begin < end; begin += kBlock) {
      const int64_t count = std::min(kBlock, end - begin);
      float* master = data.get<float>(0) + begin;
      const uint16_t* parameter = data.get<const uint16_t>(1) + begin;
      uint16_t rounded[kBlock];
      narrow(rounded, 1, master, 1, count);
      if (std::equal(rounded, rounded + count, parameter)) continue;
      float given[kBlock];
      widen(given, 1, parameter, 1, count);
      for (int64_t i = 0; i < count; ++i) {
        if (rounded[i] != parameter[i]) master[i] = given[i];
      }
    }
  });
}

#define SPOOLGRAD_CPU_STEP(Formula)                                                 \
  template <>                                                                       \
  void run(const kernels::OptimizerStep<kernels::Formula>& kernel, Pointers data) { \
    run_step(kernel, data);                                                         \
  }
SPOOLGRAD_OPTIMIZER_FORMULAS(SPOOLGRAD_CPU_STEP)

}  // namespace spoolgrad::cpu
