#pragma once

#include <concepts>
#include <ostream>
#include <string_view>
#include <utility>

// Building blocks of the options structs.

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

namespace enumtype {

/// Prints a named value.
template <class Value>
requires std::same_as<decltype(Value::kName), const std::string_view> std::ostream& operator<<(
    std::ostream& out, Value /*value*/) {
  return out << Value::kName;
}

}  // namespace enumtype

/// Declares a named option value with a type of its own, `enumtype::name`, so that a value in the
/// wrong place does not compile.
#define SPOOLGRAD_NAMED_VALUE(name)                  \
  namespace enumtype {                               \
  struct name {                                      \
    static constexpr std::string_view kName = #name; \
  };                                                 \
  }                                                  \
  inline constexpr enumtype::name name

/// How a loss combines its samples: not at all, by their mean, or by their sum.
SPOOLGRAD_NAMED_VALUE(kNone);
SPOOLGRAD_NAMED_VALUE(kMean);
SPOOLGRAD_NAMED_VALUE(kSum);
/// EmbeddingBag alone: the largest.
SPOOLGRAD_NAMED_VALUE(kMax);
/// KLDivLoss alone: the sum, divided by the batch's size.
SPOOLGRAD_NAMED_VALUE(kBatchMean);
/// Layers by name.
SPOOLGRAD_NAMED_VALUE(kLinear);
SPOOLGRAD_NAMED_VALUE(kConv1D);
SPOOLGRAD_NAMED_VALUE(kConv2D);
SPOOLGRAD_NAMED_VALUE(kConv3D);
SPOOLGRAD_NAMED_VALUE(kConvTranspose1D);
SPOOLGRAD_NAMED_VALUE(kConvTranspose2D);
SPOOLGRAD_NAMED_VALUE(kConvTranspose3D);
SPOOLGRAD_NAMED_VALUE(kLSTM);
SPOOLGRAD_NAMED_VALUE(kGRU);
SPOOLGRAD_NAMED_VALUE(kRNN_TANH);
SPOOLGRAD_NAMED_VALUE(kRNN_RELU);
/// Activations by name.
SPOOLGRAD_NAMED_VALUE(kSigmoid);
SPOOLGRAD_NAMED_VALUE(kTanh);
SPOOLGRAD_NAMED_VALUE(kLeakyReLU);
SPOOLGRAD_NAMED_VALUE(kReLU);
SPOOLGRAD_NAMED_VALUE(kGELU);
/// Whether an initialisation scales by a layer's inputs or by its outputs.
SPOOLGRAD_NAMED_VALUE(kFanIn);
SPOOLGRAD_NAMED_VALUE(kFanOut);
/// How much a convolution pads: not at all, or so that the size stays the same.
SPOOLGRAD_NAMED_VALUE(kValid);
SPOOLGRAD_NAMED_VALUE(kSame);
/// What padding is filled with.
SPOOLGRAD_NAMED_VALUE(kZeros);
SPOOLGRAD_NAMED_VALUE(kConstant);
SPOOLGRAD_NAMED_VALUE(kReflect);
SPOOLGRAD_NAMED_VALUE(kReplicate);
SPOOLGRAD_NAMED_VALUE(kCircular);
/// What grid_sample finds outside the image, if not kZeros.
SPOOLGRAD_NAMED_VALUE(kBorder);
SPOOLGRAD_NAMED_VALUE(kReflection);
/// How an image is resized. For a signal, kLinear takes the place of kBilinear.
SPOOLGRAD_NAMED_VALUE(kNearest);
SPOOLGRAD_NAMED_VALUE(kNearestExact);
SPOOLGRAD_NAMED_VALUE(kBilinear);
SPOOLGRAD_NAMED_VALUE(kBicubic);
SPOOLGRAD_NAMED_VALUE(kTrilinear);
SPOOLGRAD_NAMED_VALUE(kArea);

#undef SPOOLGRAD_NAMED_VALUE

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
