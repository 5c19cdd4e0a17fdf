#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <Eigen/Core>
#include <cmath>
#include <cstdint>

namespace {

using Eigen::numext::bit_cast;

template <class Narrow>
uint16_t rounded_bits(float value) {
  return std::isnan(value) ? 0x7FFF : bit_cast<uint16_t>(Narrow(value));
}

}  // namespace

__half __float2half_rn(float value) { return {rounded_bits<Eigen::half>(value)}; }
float __half2float(__half value) { return bit_cast<Eigen::half>(value.bits); }

__nv_bfloat16 __float2bfloat16_rn(float value) { return {rounded_bits<Eigen::bfloat16>(value)}; }
float __bfloat162float(__nv_bfloat16 value) { return bit_cast<Eigen::bfloat16>(value.bits); }
