#pragma once

#include <cstdint>

#include "cuda/src/lines.cuh"

// Totals and running sums of lines of any shape. A `source` is a struct that says what is added
// up: on the device, `source(line)` returns a function from a position in that line to its term.
//
// Blocks cannot wait for each other, and adding their results with atomics would round differently
// on each run. So where a line has several parts, a second launch combines their totals.

namespace spoolgrad::cuda {

/// The totals of the parts, as [lines, parts]: a source, and a sink for their running sums.
template <class T>
struct Partials {
  __device__ auto operator()(int64_t line) const {
    return [row = values + line * parts](int64_t part) { return row[part]; };
  }

  T* values;
  int64_t parts;
};

namespace fold_detail {

constexpr int kBatch = Split::Limits().batch;

template <class T>
struct OverwritePartials {
  __device__ auto operator()(int64_t line) const {
    return [row = partials.values + line * partials.parts](int64_t part, T /*term*/, T sum) {
      row[part] = sum;
    };
  }

  Partials<T> partials;
};

struct NoSink {
  template <class T>
  __device__ void operator()(int64_t /*line*/, T /*total*/) const {}
};

template <class T, class Combine, class Source, class Sink>
__global__ void fold_parts(Fault fault, Split split, T neutral, Combine combine,
                           const __grid_constant__ Source source, const __grid_constant__ Sink sink,
                           T* partials) {
  if (fault.is_raised()) return;
  const int members = split.team().size;
  for (const int64_t task : block_stride(split.tasks())) {
    const Share share = split.share(task);
    const int64_t end = share.is_idle ? 0 : share.end;
    const auto term = source(share.line);
    T total = neutral;
    for (int64_t first = share.begin + share.member; first < end; first += kBatch * members) {
      // A load takes hundreds of cycles, so a batch is asked for before any of it is used. A
      // term past the end repeats the first and is dropped, since a branch would part the loads.
      T terms[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const bool is_inside = first + i * members < end;
        const T own = term(is_inside ? first + i * members : first);
        terms[i] = is_inside ? own : neutral;
      }
#pragma unroll
      for (int i = 1; i < kBatch; ++i) terms[0] = combine(terms[0], terms[i]);
      total = combine(total, terms[0]);
    }

    total = team_reduce<kBlockSize>(total, combine, split.team());
    if (share.is_idle || share.member != 0) continue;
    if (partials == nullptr) {
      sink(share.line, total);
    } else {
      partials[share.line * split.parts() + share.part] = total;
    }
  }
}

// Here a member's batch is consecutive positions. It adds them up, learns from its team what comes
// before them, and goes through them once more.
template <class T, class Combine, class Source, class Sink>
__global__ void scan_parts(Fault fault, Split split, T neutral, Combine combine, Source source,
                           Sink sink, const T* sums_of_parts) {
  if (fault.is_raised()) return;
  const int members = split.team().size;
  for (const int64_t task : block_stride(split.tasks())) {
    const Share share = split.share(task);
    const int64_t end = share.is_idle ? 0 : share.end;
    const auto term = source(share.line);
    const auto emit = sink(share.line);
    T carried =
        share.part == 0 ? neutral : sums_of_parts[share.line * split.parts() + share.part - 1];
    for (int64_t round = share.begin; round < share.end; round += kBatch * members) {
      const int64_t first = round + share.member * kBatch;
      T terms[kBatch];
      T own = neutral;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) terms[i] = first + i < end ? term(first + i) : neutral;
#pragma unroll
      for (const T& each : terms) own = combine(own, each);

      const Scanned<T> scanned = team_scan<kBlockSize>(own, neutral, combine, split.team());
      T sum = combine(carried, scanned.before);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        sum = combine(sum, terms[i]);
        if (first + i < end) emit(first + i, terms[i], sum);
      }
      carried = combine(carried, scanned.total);
    }
  }
}

}  // namespace fold_detail

/// Combines the terms of each line, in any order, and has one thread call `sink(line, total)`. For
/// a single line that is the last thread at work, so it may raise an Alarm.
template <class T, class Combine, class Source, class Sink>
void fold_lines(const Lines& lines, T neutral, Combine combine, const Source& source,
                const Sink& sink) {
  const Split split(lines);
  const auto kernel = fold_detail::fold_parts<T, Combine, Source, Sink>;
  if (split.parts() == 1) {
    return enqueue(kernel, split.grid(), split, neutral, combine, source, sink,
                   static_cast<T*>(nullptr));
  }
  const Scratch buffer(lines.count * split.parts() * sizeof(T));
  const Partials<T> partials{buffer.get<T>(), split.parts()};
  enqueue(kernel, split.grid(), split, neutral, combine, source, sink, partials.values);
  fold_lines({lines.count, split.parts()}, neutral, combine, partials, sink);
}

/// The running totals of each line. `sink(line)` returns a function, which is called for each
/// position with that position, its term, and the total up to and including it.
template <class T, class Combine, class Source, class Sink>
void scan_lines(const Lines& lines, T neutral, Combine combine, const Source& source,
                const Sink& sink) {
  using fold_detail::NoSink;
  const Split split(lines);
  const auto kernel = fold_detail::scan_parts<T, Combine, Source, Sink>;
  if (split.parts() == 1) {
    return enqueue(kernel, split.grid(), split, neutral, combine, source, sink,
                   static_cast<const T*>(nullptr));
  }
  // Each part starts from the running total of those before it.
  const Scratch buffer(lines.count * split.parts() * sizeof(T));
  const Partials<T> partials{buffer.get<T>(), split.parts()};
  enqueue(fold_detail::fold_parts<T, Combine, Source, NoSink>, split.grid(), split, neutral,
          combine, source, NoSink(), partials.values);
  scan_lines({lines.count, split.parts()}, neutral, combine, partials,
             fold_detail::OverwritePartials<T>{partials});
  enqueue(kernel, split.grid(), split, neutral, combine, source, sink, buffer.get<const T>());
}

/// A sink for fold_lines that keeps the totals in an array.
template <class T>
struct StoreTotals {
  __device__ void operator()(int64_t line, T total) const { totals[line] = total; }

  T* totals;
};

}  // namespace spoolgrad::cuda
