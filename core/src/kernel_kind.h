#pragma once

#include <cstdint>

namespace spoolgrad::detail {

/// What a plan may assume about a kernel. A struct of arguments says it in `kKind`.
enum class KernelKind : uint8_t {
  /// It may throw. So it always runs, and nothing moves past it.
  kOther,
  /// It stores host state for later kernels, even after a failed check. It is never held back.
  kSetting,
  /// It only computes what it writes from what it reads. So do all the rest, whose arguments a plan
  /// also understands.
  kPure,
  kMap,
  kCopy,
  kReduce,
  kSoftmax,
  kSoftmaxBackward,
  kProduct,
  kConvolution,
  kNorm,
};

constexpr bool is_pure(KernelKind kind) {
  return kind != KernelKind::kOther && kind != KernelKind::kSetting;
}
constexpr bool is_elementwise(KernelKind kind) {
  return kind == KernelKind::kMap || kind == KernelKind::kCopy;
}
/// Whether it can be a member of a fused run, if its shape suits.
constexpr bool is_fusable(KernelKind kind) {
  return is_elementwise(kind) || kind == KernelKind::kReduce || kind == KernelKind::kSoftmax ||
         kind == KernelKind::kSoftmaxBackward;
}
/// Whether it can have a fused run as its epilogue.
constexpr bool is_head(KernelKind kind) {
  return kind == KernelKind::kProduct || kind == KernelKind::kConvolution ||
         kind == KernelKind::kNorm;
}

}  // namespace spoolgrad::detail
