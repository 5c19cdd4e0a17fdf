#include "ops/src/cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "core/src/dtypes.h"
#include "ops/src/cpu/half_arrays.h"

namespace spoolgrad::cpu {
namespace {

template <class To, class From>
void convert_run(void* to_bytes, int64_t to_stride, const void* from_bytes, int64_t from_stride,
                 int64_t count) {
  // Bytes that are viewed as bool may be other than 0 or 1, which no C++ bool may.
  using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  auto* to = static_cast<To*>(to_bytes);
  const auto* from = static_cast<const Stored*>(from_bytes);
  const auto read = [from](int64_t i) {
    if constexpr (std::is_same_v<From, bool>) {
      // This vectorises; a bool does not.
      return detail::convert<To>(std::min<int32_t>(from[i], 1));
    } else {
      return detail::convert<To>(from[i]);
    }
  };
  // The compiler vectorises a loop whose strides it knows; only plain numbers gain from that.
  if constexpr (std::is_arithmetic_v<To> && std::is_arithmetic_v<From>) {
    if (to_stride == 1 && from_stride == 1) {
      for (int64_t i = 0; i < count; ++i) to[i] = read(i);
      return;
    }
  }
#pragma GCC unroll 1
  for (int64_t i = 0; i < count; ++i) to[i * to_stride] = read(i * from_stride);
}

template <class To, class From>
void convert_half_run(void* to_bytes, int64_t to_stride, const void* from_bytes,
                      int64_t from_stride, int64_t count) {
  auto* to = static_cast<To*>(to_bytes);
  const auto* from = static_cast<const From*>(from_bytes);
  if constexpr (std::is_same_v<To, float> || std::is_same_v<From, float>) {
    convert_halves(to, to_stride, from, from_stride, count);
  } else {
    // A Half converts to and from float alone, so other dtypes take two steps.
    constexpr bool kFromHalf = std::is_same_v<From, Half>;
    constexpr ConvertRun kFirst =
        kFromHalf ? convert_half_run<float, Half> : convert_run<float, From>;
    constexpr ConvertRun kSecond =
        kFromHalf ? convert_run<To, float> : convert_half_run<Half, float>;
    constexpr int64_t kBlock = 256;
    float block[kBlock];
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t size = std::min(kBlock, count - done);
      kFirst(block, 1, from + done * from_stride, from_stride, size);
      kSecond(to + done * to_stride, to_stride, block, 1, size);
    }
  }
}

// Copies elements as bits, whatever they mean.
template <size_t kBytes>
void move_run(void* to_bytes, int64_t to_stride, const void* from_bytes, int64_t from_stride,
              int64_t count) {
  constexpr int64_t kLine = 64 / kBytes;
  auto* to = static_cast<std::byte*>(to_bytes);
  const auto* from = static_cast<const std::byte*>(from_bytes);
  const auto move = [=](int64_t to_index, int64_t from_index) {
    std::memcpy(to + to_index * int64_t{kBytes}, from + from_index * int64_t{kBytes}, kBytes);
  };
  // Whole cache lines go at once, the last overlapping the one before. One long memcpy would not
  // do: on some processors it is ten times slower when the two addresses are nearly a whole number
  // of pages apart.
  const auto write_lines = [=](const std::byte* source, int64_t step) {
    const int64_t last = count - kLine;
    for (int64_t i = 0; i < last; i += kLine) std::memcpy(to + i * kBytes, source + i * step, 64);
    std::memcpy(to + last * kBytes, source + last * step, 64);
  };
  if (to_stride == 1 && from_stride == 1 && count >= kLine) {
    write_lines(from, kBytes);
  } else if (to_stride == 1 && from_stride == 0 && count >= kLine) {
    std::byte line[64];
    for (int64_t k = 0; k < kLine; ++k) std::memcpy(line + k * kBytes, from, kBytes);
    write_lines(line, 0);
  } else if (to_stride == 1 && from_stride == -1) {
    // The compiler vectorises a loop whose strides it knows. Flips and halvings are common.
    for (int64_t i = 0; i < count; ++i) move(i, -i);
  } else if (to_stride == 1 && from_stride == 2) {
    for (int64_t i = 0; i < count; ++i) move(i, 2 * i);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) move(i * to_stride, i * from_stride);
  }
}

}  // namespace

ConvertRun converter(ScalarType to, ScalarType from) {
  return detail::dispatch_all(to, [&]<class To>(std::type_identity<To>) {
    return detail::dispatch_all(from, []<class From>(std::type_identity<From>) -> ConvertRun {
      if constexpr (std::is_same_v<To, From>) {
        return move_run<sizeof(To)>;
      } else if constexpr (std::is_same_v<To, Half> || std::is_same_v<From, Half>) {
        return convert_half_run<To, From>;
      } else {
        return convert_run<To, From>;
      }
    });
  });
}

}  // namespace spoolgrad::cpu
