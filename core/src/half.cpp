#include <spoolgrad/core/half.h>

// Eigen 3.4 overlooks the F16C instructions when the compiler is GCC.
#ifdef __F16C__
#define EIGEN_HAS_FP16_C
#endif
#include <Eigen/Core>
#include <bit>

#include "core/src/dtypes.h"
#include "core/src/half_arrays.h"

// Eigen converts float16, with the processor's instructions where it has them.

namespace spoolgrad {
namespace {

using Eigen::numext::bit_cast;

float cast_half(Half value) { return bit_cast<Eigen::half>(value.x); }
Half cast_half(float value) { return std::bit_cast<Half>(bit_cast<uint16_t>(Eigen::half(value))); }

#ifdef EIGEN_VECTORIZE_AVX
void cast_8_halves(float* to, const Half* from) {
  using namespace Eigen::internal;
  const auto* halves = reinterpret_cast<const Eigen::half*>(from);
  pstoreu(to, pcast<Packet8h, Packet8f>(ploadu<Packet8h>(halves)));
}
void cast_8_halves(Half* to, const float* from) {
  using namespace Eigen::internal;
  pstoreu(reinterpret_cast<Eigen::half*>(to), pcast<Packet8f, Packet8h>(ploadu<Packet8f>(from)));
}
#endif

}  // namespace

Half::Half(float value) : Half(cast_half(value)) {}
Half::operator float() const { return cast_half(*this); }

BFloat16::BFloat16(float value) : BFloat16(detail::convert<BFloat16>(value)) {}
BFloat16::operator float() const { return detail::convert<float>(*this); }

template <class To, class From>
void detail::convert_halves(To* to, int64_t to_stride, const From* from, int64_t from_stride,
                            int64_t count) {
  int64_t i = 0;
#ifdef EIGEN_VECTORIZE_AVX
  for (; to_stride == 1 && from_stride == 1 && i + 8 <= count; i += 8) {
    cast_8_halves(to + i, from + i);
  }
#endif
  for (; i < count; ++i) to[i * to_stride] = cast_half(from[i * from_stride]);
}

template void detail::convert_halves(Half*, int64_t, const float*, int64_t, int64_t);
template void detail::convert_halves(float*, int64_t, const Half*, int64_t, int64_t);

}  // namespace spoolgrad
