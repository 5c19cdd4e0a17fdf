#include "ops/src/cpu/half_arrays.h"

#include "core/src/half_cast.h"

namespace spoolgrad::cpu {
namespace {

#if defined(__F16C__)
void cast_8_halves(float* to, const Half* from) {
  _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
void cast_8_halves(Half* to, const float* from) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}
#endif

}  // namespace

template <class To, class From>
void convert_halves(To* to, int64_t to_stride, const From* from, int64_t from_stride,
                    int64_t count) {
  int64_t i = 0;
#if defined(__F16C__)
  for (; to_stride == 1 && from_stride == 1 && i + 8 <= count; i += 8) {
    cast_8_halves(to + i, from + i);
  }
#endif
  for (; i < count; ++i) to[i * to_stride] = detail::cast_half(from[i * from_stride]);
}

template void convert_halves(Half*, int64_t, const float*, int64_t, int64_t);
template void convert_halves(float*, int64_t, const Half*, int64_t, int64_t);

}  // namespace spoolgrad::cpu
