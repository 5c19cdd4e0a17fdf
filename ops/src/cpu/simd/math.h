#pragma once

#include <concepts>
#include <type_traits>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/pow.h"
#include "ops/src/cpu/simd/trigonometry.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/lane/math.h"

// The elementary functions of a Vec. exp_log.h, pow.h and trigonometry.h hold the common ones in
// vector form; those below are computed one lane at a time. Real results are within 4 ULP and
// follow IEEE at zeros, infinities, NaN and denormals.
namespace spoolgrad::cpu {

template <kernels::ComplexNumber T>
Vec<T> exp(Vec<T> x) {
  return per_lane([](auto lane) { return exp(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> expm1(Vec<T> x) {
  return per_lane([](auto lane) { return expm1(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> log(Vec<T> x) {
  return per_lane([](auto lane) { return log(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> log1p(Vec<T> x) {
  return per_lane([](auto lane) { return log1p(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> log2(Vec<T> x) {
  return per_lane([](auto lane) { return log2(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> log10(Vec<T> x) {
  return per_lane([](auto lane) { return log10(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> sin(Vec<T> x) {
  return per_lane([](auto lane) { return sin(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> cos(Vec<T> x) {
  return per_lane([](auto lane) { return cos(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> tan(Vec<T> x) {
  return per_lane([](auto lane) { return tan(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> asin(Vec<T> x) {
  return per_lane([](auto lane) { return asin(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> acos(Vec<T> x) {
  return per_lane([](auto lane) { return acos(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> atan(Vec<T> x) {
  return per_lane([](auto lane) { return atan(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> tanh(Vec<T> x) {
  return per_lane([](auto lane) { return tanh(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> atanh(Vec<T> x) {
  return per_lane([](auto lane) { return atanh(lane); }, x);
}

template <kernels::ComplexNumber T>
Vec<T> sigmoid(Vec<T> x) {
  return per_lane([](auto lane) { return sigmoid(lane); }, x);
}

template <class T>
[[gnu::always_inline]] inline Vec<T> pow(Vec<T> base, std::type_identity_t<Vec<T>> exponent) {
  // Pairs of doubles need a multiply-add that rounds once.
  if constexpr (std::same_as<T, float> || (std::same_as<T, double> && packet::kHasFma)) {
    return simd_detail::real_pow(base, exponent);
  } else {
    return per_lane([](auto a, auto b) { return pow(a, b); }, base, exponent);
  }
}

template <kernels::Literal S, class T>
[[gnu::always_inline]] inline Vec<T> pow(S base, Vec<T> exponent) {
  return pow(Vec<T>(base), exponent);
}

}  // namespace spoolgrad::cpu
