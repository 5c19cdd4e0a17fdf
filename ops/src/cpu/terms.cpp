#include "ops/src/cpu/terms.h"

#include <algorithm>

#include "core/src/dtypes.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/math.h"
#include "ops/src/kernels/reduce_formulas.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Reduce;
using kernels::Term;

/// A ConvertRun from complex numbers to their magnitudes, both adjacent.
template <class T>
void magnitudes_of(void* to, int64_t /*to_stride*/, const void* from, int64_t /*from_stride*/,
                   int64_t count) {
  using Z = kernels::Complex<T>;
  for_chunks<Z>(0, count, [&](Chunk<Z> at) {
    Chunk<T>{at.offset, at.count}.store(static_cast<T*>(to),
                                        abs(at.load(static_cast<const Z*>(from))).re());
  });
}

/// The numbers `a` or `b` that go with a chunk of terms. They lie `stride` apart.
template <class T>
Vec<T> numbers_for(Chunk<T> at, const T* numbers, int64_t first, int64_t stride) {
  if (numbers == nullptr) return 0;
  if (stride == 1) return at.load(numbers + first);
  T lanes[Vec<T>::kLanes] = {};
  for (int64_t i = 0; i < at.count; ++i) lanes[i] = numbers[first + (at.offset + i) * stride];
  return Vec<T>::load(lanes);
}

/// Replaces elements by their terms. With a `stride` of 0, all belong to one result.
template <Term kTerm, class T>
void apply_term(double exponent, Pointers data, T* terms, int64_t count, int64_t result,
                int64_t stride) {
  const T* a = data.get<T>(Reduce::kA);
  const T* b = data.get<T>(Reduce::kB);
  const auto apply = [=](Chunk<T> at, Vec<T> own_a, Vec<T> own_b) {
    at.store(terms, kernels::term_of(kTerm, at.load(terms), own_a, own_b, exponent));
  };
  if (stride == 0) {
    const Vec<T> own_a = a != nullptr ? a[result] : 0, own_b = b != nullptr ? b[result] : 0;
    return for_chunks<T>(0, count, [=](Chunk<T> at) { apply(at, own_a, own_b); });
  }
  for_chunks<T>(0, count, [=](Chunk<T> at) {
    apply(at, numbers_for(at, a, result, stride), numbers_for(at, b, result, stride));
  });
}

}  // namespace

TermReader::TermReader(const Reduce& kernel, Pointers data, double scale)
    : kernel_(kernel), reduced_(kernel.reduced), data_(data), scale_(scale) {
  // The order of the terms is free. Going over the input a few times beats very short runs.
  constexpr int64_t kFew = 4;
  if (reduced_.dims > 1 && reduced_.sizes[0] <= kFew && reduced_.sizes[1] > kFew) {
    std::swap(reduced_.sizes[0], reduced_.sizes[1]);
    std::swap(reduced_.strides[0], reduced_.strides[1]);
  }
  const kernels::Folding& folding = kernel.folding;
  if (isComplexType(folding.read_as) && folding.takes_magnitudes()) {
    first_ = converter(folding.read_as, kernel.input);
    last_ = folding.dtype == kFloat32 ? magnitudes_of<float> : magnitudes_of<double>;
  } else if (folding.read_as == kernel.input || folding.read_as == folding.dtype) {
    last_ = converter(folding.dtype, kernel.input);
  } else {
    first_ = converter(folding.read_as, kernel.input);
    last_ = converter(folding.dtype, folding.read_as);
  }
}

void TermReader::read_along(void* terms, int64_t input, int64_t result, int64_t begin,
                            int64_t end) const {
  auto* to = static_cast<std::byte*>(terms);
  for_each_run(reduced_, begin, end, [&](const int64_t* offsets, int64_t count) {
    to = convert(to, input + offsets[0], reduced_.strides[0][0], count);
  });
  transform(terms, end - begin, result, 0);
}

void TermReader::read_across(void* terms, int64_t input, int64_t result, int64_t begin, int64_t end,
                             int64_t width) const {
  const int64_t* across = kernel_.kept.strides[0];
  auto* to = static_cast<std::byte*>(terms);
  for_each_run(reduced_, begin, end, [&](const int64_t* offsets, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      std::byte* row = to;
      to = convert(row, input + offsets[0] + i * reduced_.strides[0][0], across[Reduce::kInput],
                   width);
      transform(row, width, result, across[Reduce::kResult]);
    }
  });
}

std::byte* TermReader::convert(std::byte* to, int64_t input, int64_t stride, int64_t count) const {
  constexpr int64_t kBlock = 512;
  const auto from_bytes = static_cast<int64_t>(elementSize(kernel_.input));
  const auto to_bytes = static_cast<int64_t>(elementSize(kernel_.folding.dtype));
  const std::byte* from = data_.get(Reduce::kInput) + input * from_bytes;
  if (first_ == nullptr) last_(to, 1, from, stride, count);
  for (int64_t done = 0; first_ != nullptr && done < count; done += kBlock) {
    detail::Element block[kBlock];
    const int64_t size = std::min(kBlock, count - done);
    first_(block, 1, from + done * stride * from_bytes, stride, size);
    last_(to + done * to_bytes, 1, block, 1, size);
  }
  return to + count * to_bytes;
}

void TermReader::transform(void* terms, int64_t count, int64_t result,
                           int64_t result_stride) const {
  const kernels::Folding& folding = kernel_.folding;
  const Term term = folding.term;
  if (term == Term::kElement && scale_ == 1) return;
  const bool is_complex = isComplexType(folding.dtype);
  detail::dispatch<float, double>(
      "reduce", toRealValueType(folding.dtype), [&]<class T>(std::type_identity<T>) {
        T* parts = static_cast<T*>(terms);
        const auto call =
            [&]<class E>(void (*apply)(double, Pointers, E*, int64_t, int64_t, int64_t)) {
              apply(folding.exponent, data_, static_cast<E*>(terms), count, result, result_stride);
            };
        if (term == Term::kMagnitude) call(apply_term<Term::kMagnitude, T>);
        if (term == Term::kPower) call(apply_term<Term::kPower, T>);
        if (term == Term::kDeviation) call(apply_term<Term::kDeviation, T>);
        if (term == Term::kExponential && !is_complex) call(apply_term<Term::kExponential, T>);
        if (term == Term::kExponential && is_complex)
          call(apply_term<Term::kExponential, kernels::Complex<T>>);
        if (scale_ == 1) return;
        for_chunks<T>(0, is_complex ? 2 * count : count,
                      [&](Chunk<T> at) { at.store(parts, at.load(parts) * scale_); });
      });
}

}  // namespace spoolgrad::cpu
