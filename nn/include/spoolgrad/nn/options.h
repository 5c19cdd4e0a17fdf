#pragma once

#include <concepts>
#include <ostream>
#include <string_view>
#include <utility>

// What the options structs are made of.

/// Declares an option, with a getter and a chaining setter: `SPOOLGRAD_ARG(bool, bias) = true;`.
#define SPOOLGRAD_ARG(Type, name)              \
 public:                                       \
  auto& name(Type new_##name) {                \
    name##_ = std::move(new_##name);           \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type& name() { return name##_; }             \
                                               \
 private:                                      \
  Type name##_

namespace spoolgrad {

/// Each named option value has a type of its own, so that one in the wrong place does not compile.
namespace enumtype {

struct kNone {
  static constexpr std::string_view kName = "kNone";
};
struct kMean {
  static constexpr std::string_view kName = "kMean";
};
struct kSum {
  static constexpr std::string_view kName = "kSum";
};
struct kBatchMean {
  static constexpr std::string_view kName = "kBatchMean";
};
struct kLinear {
  static constexpr std::string_view kName = "kLinear";
};
struct kConv1D {
  static constexpr std::string_view kName = "kConv1D";
};
struct kConv2D {
  static constexpr std::string_view kName = "kConv2D";
};
struct kConv3D {
  static constexpr std::string_view kName = "kConv3D";
};
struct kConvTranspose1D {
  static constexpr std::string_view kName = "kConvTranspose1D";
};
struct kConvTranspose2D {
  static constexpr std::string_view kName = "kConvTranspose2D";
};
struct kConvTranspose3D {
  static constexpr std::string_view kName = "kConvTranspose3D";
};
struct kSigmoid {
  static constexpr std::string_view kName = "kSigmoid";
};
struct kTanh {
  static constexpr std::string_view kName = "kTanh";
};
struct kLeakyReLU {
  static constexpr std::string_view kName = "kLeakyReLU";
};
struct kReLU {
  static constexpr std::string_view kName = "kReLU";
};
struct kGELU {
  static constexpr std::string_view kName = "kGELU";
};
struct kFanIn {
  static constexpr std::string_view kName = "kFanIn";
};
struct kFanOut {
  static constexpr std::string_view kName = "kFanOut";
};
struct kValid {
  static constexpr std::string_view kName = "kValid";
};
struct kSame {
  static constexpr std::string_view kName = "kSame";
};
struct kZeros {
  static constexpr std::string_view kName = "kZeros";
};
struct kConstant {
  static constexpr std::string_view kName = "kConstant";
};
struct kReflect {
  static constexpr std::string_view kName = "kReflect";
};
struct kReplicate {
  static constexpr std::string_view kName = "kReplicate";
};
struct kCircular {
  static constexpr std::string_view kName = "kCircular";
};
struct kNearest {
  static constexpr std::string_view kName = "kNearest";
};
struct kBilinear {
  static constexpr std::string_view kName = "kBilinear";
};
struct kArea {
  static constexpr std::string_view kName = "kArea";
};

/// Prints the value's name.
template <class Value>
requires std::same_as<decltype(Value::kName), const std::string_view> std::ostream& operator<<(
    std::ostream& out, Value /*value*/) {
  return out << Value::kName;
}

}  // namespace enumtype

/// How a loss combines its samples: not at all, by their mean, or by their sum.
inline constexpr enumtype::kNone kNone;
inline constexpr enumtype::kMean kMean;
inline constexpr enumtype::kSum kSum;
/// KLDivLoss alone: the sum, divided by the batch's size.
inline constexpr enumtype::kBatchMean kBatchMean;
/// Layers by name.
inline constexpr enumtype::kLinear kLinear;
inline constexpr enumtype::kConv1D kConv1D;
inline constexpr enumtype::kConv2D kConv2D;
inline constexpr enumtype::kConv3D kConv3D;
inline constexpr enumtype::kConvTranspose1D kConvTranspose1D;
inline constexpr enumtype::kConvTranspose2D kConvTranspose2D;
inline constexpr enumtype::kConvTranspose3D kConvTranspose3D;
/// Activations by name.
inline constexpr enumtype::kSigmoid kSigmoid;
inline constexpr enumtype::kTanh kTanh;
inline constexpr enumtype::kLeakyReLU kLeakyReLU;
inline constexpr enumtype::kReLU kReLU;
inline constexpr enumtype::kGELU kGELU;
/// Whether an initialisation scales by a layer's inputs or by its outputs.
inline constexpr enumtype::kFanIn kFanIn;
inline constexpr enumtype::kFanOut kFanOut;
/// How much a convolution pads: not at all, or so that the size stays the same.
inline constexpr enumtype::kValid kValid;
inline constexpr enumtype::kSame kSame;
/// What padding is filled with.
inline constexpr enumtype::kZeros kZeros;
inline constexpr enumtype::kConstant kConstant;
inline constexpr enumtype::kReflect kReflect;
inline constexpr enumtype::kReplicate kReplicate;
inline constexpr enumtype::kCircular kCircular;
/// How an image is resized. For a signal, kLinear takes the place of kBilinear.
inline constexpr enumtype::kNearest kNearest;
inline constexpr enumtype::kBilinear kBilinear;
inline constexpr enumtype::kArea kArea;

/// An option that takes one of a few named values. Ask with `reduction == kSum`.
template <class... Values>
class OneOf {
 public:
  template <class Value>
  requires(std::same_as<Value, Values> || ...) constexpr OneOf(Value /*value*/)
      : name_(Value::kName) {}

  friend bool operator==(OneOf a, OneOf b) { return a.name_ == b.name_; }
  friend std::ostream& operator<<(std::ostream& out, OneOf choice) { return out << choice.name_; }

 private:
  std::string_view name_;
};

}  // namespace spoolgrad
