#include <cstdint>

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "ops/src/kernels/optimizer_formulas.h"
#include "ops/src/lane/lane.h"

// A step is two kernels, however many parameters the list has. The first counts the step and works
// out the formula's constants, once for each parameter; the second updates all the elements.

namespace spoolgrad::cuda {
namespace {

using kernels::Lane;
using kernels::OptimizerSettings;
using kernels::ParameterList;

/// A parameter, its gradient and its buffers.
constexpr int kArrays = ParameterList::kStep;

template <class T>
struct Member {
  T* arrays[kArrays];
  int64_t* step;
  int64_t numel;
  /// Threads take a pack each, of all members laid end to end. This is where its own ones end.
  int64_t end_pack;
  bool is_aligned;
};

template <class T>
struct Members {
  int64_t packs() const { return count > 0 ? at[count - 1].end_pack : 0; }

  Member<T> at[ParameterList::kCapacity];
  int count;
};

/// One element at the same place in each of the arrays, while a pack of each is in registers.
template <class T, int kCount>
struct Position {
  __device__ bool has(int array) const { return arrays[array] != nullptr; }
  __device__ Lane<T> load(int array) const { return packs[array].values[lane]; }
  __device__ void store(int array, Lane<T> value) const {
    packs[array].values[lane] = value.value();
  }

  T* const* arrays;
  Pack<T, kCount>* packs;
  int lane;
};

template <int kCount, class T, class Formula>
__device__ void update_pack(const Formula& formula, T* const (&arrays)[kArrays], int64_t index) {
  Pack<T, kCount> packs[kArrays] = {};
  for (int k = 0; k < kArrays; ++k) {
    if (arrays[k] != nullptr) packs[k] = Pack<T, kCount>::load(arrays[k], index);
  }
  for (int lane = 0; lane < kCount; ++lane) formula(Position<T, kCount>{arrays, packs, lane});
  for (int k = 0; k < kArrays; ++k) {
    if (arrays[k] != nullptr && k != ParameterList::kGradient) packs[k].store(arrays[k], index);
  }
}

// The host assumes that they were written, so they are stored even after a fault.
__global__ void store_settings(Fault /*fault*/, OptimizerSettings* out,
                               OptimizerSettings settings) {
  *out = settings;
}

// This changes no value that the user sees, so it runs even after a fault.
template <class Narrow>
__global__ void sync_master(Fault /*fault*/, float* master, const Narrow* parameter,
                            int64_t numel) {
  for (const int64_t i : grid_stride(numel)) {
    const Narrow given = parameter[i];
    if (cuda::convert<Narrow>(master[i]).x != given.x) master[i] = cuda::convert<float>(given);
  }
}

template <class T, class Formula>
__global__ void make_formulas(Fault fault, Formula* formulas, const OptimizerSettings* settings,
                              Members<T> members) {
  if (fault.is_raised()) return;
  for (const int64_t i : thread_stride(members.count)) {
    int64_t* counter = members.at[i].step;
    formulas[i] = Formula(*settings, counter != nullptr ? ++*counter : 1);
  }
}

template <class T, class Formula>
__global__ void update_members(Fault fault, const Formula* formulas, Members<T> members,
                               int64_t packs) {
  if (fault.is_raised()) return;
  constexpr int kSize = Pack<T>::kSize;
  int i = 0;
  for (const int64_t pack : grid_stride(packs)) {
    while (pack >= members.at[i].end_pack) ++i;
    const Member<T> member = members.at[i];
    const Formula formula = formulas[i];
    const int64_t index = pack - (member.end_pack - divide_up(member.numel, kSize));
    const int64_t end = (index + 1) * kSize;
    if (member.is_aligned && end <= member.numel) {
      update_pack<kSize>(formula, member.arrays, index);
      continue;
    }
    for (int64_t element = end - kSize; element < end && element < member.numel; ++element) {
      update_pack<1>(formula, member.arrays, element);
    }
  }
}

template <class T>
Member<T> member_at(const ParameterList& parameters, int i, Pointers data) {
  const int first = 1 + i * ParameterList::kOperands;
  Member<T> member = {};
  member.step = data.get<int64_t>(first + ParameterList::kStep);
  member.numel = parameters.numel[i];
  member.is_aligned = true;
  for (int k = 0; k < kArrays; ++k) {
    member.arrays[k] = data.get<T>(first + k);
    member.is_aligned &= Pack<T>::fits(member.arrays[k]);
  }
  return member;
}

/// Whether updating `a` changes the parameter or the gradient of `b`.
template <class T>
bool disturbs(const Member<T>& a, const Member<T>& b) {
  const auto written = reinterpret_cast<uintptr_t>(a.arrays[ParameterList::kParameter]);
  const auto meets = [&](int array) {
    const auto read = reinterpret_cast<uintptr_t>(b.arrays[array]);
    return written < read + b.numel * sizeof(T) && read < written + a.numel * sizeof(T);
  };
  return meets(ParameterList::kParameter) || meets(ParameterList::kGradient);
}

template <class T, class Formula>
void update_parameters(const ParameterList& parameters, Pointers data) {
  // One size for every launch, so that only a step's first can run out of memory.
  constexpr size_t kFormulaBytes = 128;
  static_assert(sizeof(Formula) <= kFormulaBytes);
  const Scratch formulas(ParameterList::kCapacity * kFormulaBytes);
  Members<T> members = {};
  const auto flush = [&] {
    enqueue(make_formulas<T, Formula>, grid_for(members.count), formulas.get<Formula>(),
            data.get<const OptimizerSettings>(0), members);
    enqueue(update_members<T, Formula>, grid_for(members.packs()), formulas.get<const Formula>(),
            members, members.packs());
    members.count = 0;
  };

  for (int i = 0; i < parameters.count; ++i) {
    Member<T> member = member_at<T>(parameters, i, data);
    // Parameters that share memory take turns, as they do on the CPU.
    for (int k = 0; k < members.count; ++k) {
      if (disturbs(members.at[k], member) || disturbs(member, members.at[k])) flush();
    }
    member.end_pack = members.packs() + divide_up(member.numel, Pack<T>::kSize);
    members.at[members.count++] = member;
  }
  flush();
}

template <template <class> class Formula>
void run_step(const kernels::OptimizerStep<Formula>& kernel, Pointers data) {
  cuda::dispatch<float, double>("step", kernel.parameters.dtype,
                                [&]<class T>(std::type_identity<T>) {
                                  update_parameters<T, Formula<Lane<T>>>(kernel.parameters, data);
                                });
}

}  // namespace

template <>
void run(const kernels::StoreSettings& kernel, Pointers data) {
  enqueue(store_settings, Grid{1, 1}, data.get<OptimizerSettings>(0), kernel.settings);
}

template <>
void run(const kernels::SyncMasterWeight& kernel, Pointers data) {
  cuda::dispatch<Half, BFloat16>("step", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue(sync_master<T>, grid_for(kernel.numel), data.get<float>(0), data.get<const T>(1),
            kernel.numel);
  });
}

#define SPOOLGRAD_CUDA_STEP(Formula)                                                \
  template <>                                                                       \
  void run(const kernels::OptimizerStep<kernels::Formula>& kernel, Pointers data) { \
    run_step(kernel, data);                                                         \
  }
SPOOLGRAD_OPTIMIZER_FORMULAS(SPOOLGRAD_CUDA_STEP)

}  // namespace spoolgrad::cuda
