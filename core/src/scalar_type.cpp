#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar_type.h>

#include <algorithm>
#include <atomic>
#include <ostream>

namespace spoolgrad {
namespace {

constinit std::atomic<ScalarType> chosen_default_dtype = kFloat32;

}  // namespace

void set_default_dtype(ScalarType type) {
  SPOOLGRAD_REQUIRE(isFloatingType(type), "set_default_dtype", type,
                    " is not a floating dtype; choose kFloat32, kFloat64 or a 16-bit one");
  chosen_default_dtype = type;
}

ScalarType get_default_dtype() { return chosen_default_dtype.load(std::memory_order_relaxed); }
ScalarType get_default_complex_dtype() { return promoteTypes(get_default_dtype(), kComplexFloat); }

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  // The enumeration is in order of width, except for three pairs in which neither type can
  // represent the other.
  const auto [narrow, wide] = std::minmax(a, b);
  if (narrow == kUInt8 && wide == kInt8) return kInt16;
  if (narrow == kFloat16 && wide == kBFloat16) return kFloat32;
  if (narrow == kFloat64 && wide == kComplexFloat) return kComplexDouble;
  return wide;
}

bool canCast(ScalarType from, ScalarType to) {
  if (isComplexType(from)) return isComplexType(to);
  if (isFloatingType(from)) return !isIntegralType(to, true);
  return from == kBool || to != kBool;
}

const char* toString(ScalarType type) {
  constexpr const char* kNames[] = {"bool",    "uint8",   "int8",      "int16",
                                    "int32",   "int64",   "float16",   "bfloat16",
                                    "float32", "float64", "complex64", "complex128"};
  return kNames[static_cast<int>(type)];
}

std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

}  // namespace spoolgrad
