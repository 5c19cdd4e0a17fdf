#include "ops/src/kernels/norm.h"

#include <algorithm>
#include <optional>

#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "ops/src/lane/moments.h"

// Each set gets a team, which sums it, sums it again, and writes the result; after the first time
// the set comes from the cache. A long set is cut into parts for several blocks. Those cannot wait
// for each other, so the kernel is then launched once more for each sum: in stage k it stops at
// sum k and leaves its part of that in memory, where the later stages find all parts.

namespace spoolgrad::cuda {
namespace {

using kernels::Lane;
using kernels::Moments;
using kernels::NormShape;

template <class T>
using Sums = kernels::TwoSums<Lane<T>>;

constexpr int kBatch = 8;

/// Where an element is, and where its weight and bias are.
struct Place {
  int64_t element;
  int64_t parameter;
};

/// With `kAcross`, a set runs through all samples.
template <bool kAcross>
struct Sets {
  explicit Sets(const NormShape& chosen)
      : shape(chosen), positions(chosen.positions), groups(chosen.groups) {}

  __device__ int64_t group_of(int64_t set) const { return groups.divide(set).remainder; }

  /// Element number `i` of a set.
  __device__ Place place(int64_t set, int64_t group, int64_t i) const {
    const Division<int64_t> run = positions.divide(i);
    if constexpr (kAcross) {
      return {(run.quotient * shape.groups + set) * shape.positions + run.remainder, group};
    }
    return {set * shape.group_size() + i, group * shape.channels + run.quotient};
  }

  template <class T>
  __device__ Moments<Lane<T>> moments(const T* statistics, int64_t set) const {
    const int64_t count = shape.sets();
    return Moments<Lane<T>>::read([=](int64_t row) { return statistics[row * count + set]; });
  }

  NormShape shape;
  Divider positions;
  Divider groups;
};

/// One member's share of its team's part.
__device__ Strided elements_of(const Share& share, Team team) {
  return {share.begin + share.member, share.is_idle ? 0 : share.end, team.size};
}

/// Sums `term(i)` over each member's `items`, and then over the team.
template <class T, class Term>
__device__ Sums<T> team_sum(Strided items, Team team, Term term) {
  Sums<T> total{0, 0};
  // A batch's loads are all under way at once, and adding it up first keeps the total accurate.
  for (int64_t first = items.next; first < items.limit; first += kBatch * items.step) {
    Sums<T> batch{0, 0};
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int64_t i = first + k * items.step;
      const Sums<T> own = term(i < items.limit ? i : first);  // a branch would part the loads
      if (i < items.limit) batch = batch + own;
    }
    total = total + batch;
  }
  return team_reduce<kBlockSize>(
      total, [](Sums<T> a, Sums<T> b) { return a + b; }, team);
}

/// Writes `result(place)` for each of a member's `items`. A batch is read before any of it is
/// written.
template <class T, class Locate, class Result>
__device__ void write_each(Strided items, T* out, Locate locate, Result result) {
  for (int64_t first = items.next; first < items.limit; first += kBatch * items.step) {
    T batch[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int64_t i = first + k * items.step;
      batch[k] = result(locate(i < items.limit ? i : first)).value();
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int64_t i = first + k * items.step;
      if (i < items.limit) out[locate(i).element] = batch[k];
    }
  }
}

/// One launch of a kernel. If sets are whole, the last stage is the only one.
template <class T>
struct Stage {
  /// Finds sum number `which` of a whole set; or returns false, if this stage ends there.
  template <class Term>
  __device__ bool sum(int which, const Share& share, Sums<T>& result, Term term) const {
    const Team team = split.team();
    const int64_t parts = split.parts();
    if (parts == 1) {
      result = team_sum<T>(elements_of(share, team), team, term);
      return true;
    }
    Sums<T>* of_set = partial + (share.line * kMaxSums + which) * parts;
    if (number > which) {
      result = team_sum<T>({share.member, parts, team.size}, team,
                           [of_set](int64_t part) { return of_set[part]; });
      return true;
    }
    const Sums<T> own = team_sum<T>(elements_of(share, team), team, term);
    if (share.member == 0 && !share.is_idle) of_set[share.part] = own;
    return false;
  }

  static constexpr int kMaxSums = 2;

  Split split;
  int number;
  /// [sets, kMaxSums, parts].
  Sums<T>* partial;
};

__device__ bool leads_set(const Share& share) {
  return share.member == 0 && share.part == 0 && !share.is_idle;
}

template <class T, bool kAcross>
__global__ void normalise(Fault fault, Stage<T> stage, Sets<kAcross> sets, kernels::Norm kernel,
                          T* y, T* statistics, const T* x, const T* weight, const T* bias) {
  if (fault.is_raised()) return;
  using V = Lane<T>;
  const V count = sets.shape.set_size();
  const bool centered = kernel.centered;
  const double eps = kernel.eps;
  for (const int64_t task : block_stride(stage.split.tasks())) {
    const Share share = stage.split.share(task);
    const int64_t set = share.line;
    const int64_t group = sets.group_of(set);
    const auto place = [&](int64_t i) { return sets.place(set, group, i); };
    const auto element = [&](int64_t i) { return V(x[place(i).element]); };

    Sums<T> sums{0, 0};
    const auto plain = [&](int64_t i) { return Sums<T>{element(i), 0}; };
    if (centered && !stage.sum(0, share, sums, plain)) continue;
    const V center = sums.first / count;
    const auto from_center = [&](int64_t i) {
      const V distance = element(i) - center;
      return Sums<T>{distance, distance * distance};
    };
    if (!stage.sum(1, share, sums, from_center)) continue;

    auto moments = Moments<V>::of(center, centered ? sums.first : V(0), sums.second, count, eps);
    if (!share.is_idle && static_cast<bool>(moments.is_out_of_range())) {
      moments = rescaled_moments(moments, sets.shape.set_size(), centered, eps,
                                 [&](int64_t i) { return element(i).value(); });
    }
    if (leads_set(share)) {
      moments.write(
          [&](int64_t row, V value) { statistics[row * sets.shape.sets() + set] = value.value(); });
    }
    write_each(elements_of(share, stage.split.team()), y, place, [&](Place at) {
      return fma(moments.standardised(x[at.element]), weight ? weight[at.parameter] : 1,
                 bias ? bias[at.parameter] : 0);
    });
  }
}

/// Where a parameter's two sums go.
template <class T>
struct ParameterGradients {
  __device__ void operator()(int64_t parameter, Sums<T> sums) const {
    bias[parameter] = sums.first.value();
    weight[parameter] = sums.second.value();
  }

  T *weight, *bias;
};

template <class T, bool kAcross>
struct Derivative {
  __device__ void of_set(const Stage<T>& stage, int64_t task) const {
    using V = Lane<T>;
    const V count = sets.shape.set_size();
    const bool one_weight = kAcross || sets.shape.has_one_weight();
    const Share share = stage.split.share(task);
    const int64_t set = share.line;
    const int64_t group = sets.group_of(set);
    const Moments<V> moments = sets.moments(statistics, set);
    // A weight that the whole set shares is applied last.
    const V factor = weight && one_weight ? weight[group] : 1;
    const auto weighted = [&](Place at) {
      return V(grad[at.element]) * (weight && !one_weight ? weight[at.parameter] : 1);
    };

    Sums<T> sums{0, 0};
    const auto place = [&](int64_t i) { return sets.place(set, group, i); };
    const auto term = [&](int64_t i) {
      const Place at = place(i);
      return Sums<T>{weighted(at), weighted(at) * moments.standardised(x[at.element])};
    };
    if (!stage.sum(1, share, sums, term)) return;
    if (one_weight && gradients.weight != nullptr && leads_set(share)) gradients(set, sums);
    if (x_grad == nullptr) return;
    const V mean_g = centered ? sums.first / count : V(0);
    const V mean_gz = sums.second / count;
    write_each(elements_of(share, stage.split.team()), x_grad, place, [&](Place at) {
      return factor * moments.gradient(x[at.element], weighted(at), mean_g, mean_gz);
    });
  }

  /// Unless each set has one weight. A line is the elements that have one weight, in all samples.
  __device__ void of_parameters(const Split& split, int64_t task, Sums<T>* partial) const {
    const NormShape& shape = sets.shape;
    const Share share = split.share(task);
    const int64_t group = share.line / shape.channels;
    const Sums<T> sums =
        team_sum<T>(elements_of(share, split.team()), split.team(), [&](int64_t i) {
          const auto [sample, position] = sets.positions.divide(i);
          const int64_t at =
              (sample * shape.parameters() + share.line) * shape.positions + position;
          const Lane<T> z =
              sets.moments(statistics, sample * shape.groups + group).standardised(x[at]);
          return Sums<T>{grad[at], grad[at] * z};
        });
    if (share.member != 0 || share.is_idle) return;
    if (partial == nullptr) return gradients(share.line, sums);
    partial[share.line * split.parts() + share.part] = sums;
  }

  Sets<kAcross> sets;
  bool centered;
  T* x_grad;
  ParameterGradients<T> gradients;
  const T *x, *grad, *statistics, *weight;
};

/// The first `parameter_tasks` blocks sum for the parameters, and the others work on the sets.
template <class T, bool kAcross>
__global__ void differentiate(Fault fault,
                              const __grid_constant__ Derivative<T, kAcross> derivative,
                              Stage<T> stage, Split by_parameter, int64_t parameter_tasks,
                              int64_t tasks, Sums<T>* partial) {
  if (fault.is_raised()) return;
  for (const int64_t task : block_stride(tasks)) {
    if (!kAcross && task < parameter_tasks) {
      derivative.of_parameters(by_parameter, task, partial);
    } else {
      derivative.of_set(stage, task - parameter_tasks);
    }
  }
}

/// Calls `enqueue_stage(stage)` for each that is needed, from the one that takes sum `first`.
template <class T, class Enqueue>
void for_each_stage(const NormShape& shape, int first, int smallest_block,
                    const Enqueue& enqueue_stage) {
  const Lines lines{shape.sets(), shape.set_size(), shape.has_columns() ? shape.groups : 1};
  // Each part adds up the sums of all parts, so there must not be very many.
  constexpr int64_t kMaxParts = 256;
  const int64_t batches = divide_up(lines.length, Split(lines).team().size * kBatch * kMaxParts);
  const Split split(lines, {.batch = kBatch,
                            .max_batches = static_cast<int>(std::max<int64_t>(batches, 8)),
                            .smallest_block = smallest_block});

  constexpr int kLast = Stage<T>::kMaxSums;
  if (split.parts() == 1) return enqueue_stage(Stage<T>{split, kLast, nullptr});
  const Scratch partial(lines.count * kLast * split.parts() * sizeof(Sums<T>));
  for (int number = first; number <= kLast; ++number) {
    enqueue_stage(Stage<T>{split, number, partial.get<Sums<T>>()});
  }
}

template <class T, bool kAcross>
void enqueue_forward(const kernels::Norm& kernel, Pointers data) {
  for_each_stage<T>(kernel.shape, kernel.centered ? 0 : 1, kWarpSize, [&](const Stage<T>& stage) {
    enqueue(normalise<T, kAcross>, stage.split.grid(), stage, Sets<kAcross>(kernel.shape), kernel,
            data.get<T>(0), data.get<T>(1), data.get<T>(2), data.get<T>(3), data.get<T>(4));
  });
}

template <class T, bool kAcross>
void enqueue_backward(const kernels::NormBackward& kernel, Pointers data) {
  const NormShape& shape = kernel.forward.shape;
  const Derivative<T, kAcross> derivative{Sets<kAcross>(shape), kernel.forward.centered,
                                          data.get<T>(0),       {data.get<T>(1), data.get<T>(2)},
                                          data.get<T>(3),       data.get<T>(4),
                                          data.get<T>(5),       data.get<T>(6)};
  const Split by_parameter({shape.parameters(), shape.samples * shape.positions,
                            shape.positions == 1 ? shape.parameters() : 1},
                           {.batch = kBatch, .max_batches = 4, .smallest_block = kBlockSize});
  const bool sums_apart = kernel.is_one_block && derivative.gradients.weight != nullptr;
  const bool needs_sets = derivative.x_grad != nullptr || !kernel.is_one_block;
  const int64_t parts = sums_apart ? by_parameter.parts() : 1;
  std::optional<Scratch> scratch;
  Sums<T>* const partial =
      parts > 1
          ? scratch.emplace(shape.parameters() * parts * sizeof(Sums<T>)).template get<Sums<T>>()
          : nullptr;

  for_each_stage<T>(shape, 1, kBlockSize, [&](const Stage<T>& stage) {
    const bool is_last = stage.number == Stage<T>::kMaxSums;
    const int64_t parameter_tasks = sums_apart && is_last ? by_parameter.tasks() : 0;
    const int64_t tasks = parameter_tasks + (needs_sets ? stage.split.tasks() : 0);
    enqueue(differentiate<T, kAcross>, Grid{blocks_for(tasks)}, derivative, stage, by_parameter,
            parameter_tasks, tasks, partial);
  });
  if (partial == nullptr) return;
  fold_lines({shape.parameters(), parts}, Sums<T>{0, 0}, Plus(), Partials<Sums<T>>{partial, parts},
             derivative.gradients);
}

}  // namespace

template <>
void run(const kernels::Norm& kernel, Pointers data) {
  cuda::dispatch<float, double>("norm", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    (kernel.shape.across_samples ? enqueue_forward<T, true> : enqueue_forward<T, false>)(kernel,
                                                                                         data);
  });
}

template <>
void run(const kernels::NormBackward& kernel, Pointers data) {
  cuda::dispatch<float, double>("norm", kernel.forward.dtype, [&]<class T>(std::type_identity<T>) {
    (kernel.forward.shape.across_samples ? enqueue_backward<T, true>
                                         : enqueue_backward<T, false>)(kernel, data);
  });
}

}  // namespace spoolgrad::cuda
