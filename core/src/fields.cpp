#include "core/src/fields.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <complex>

#include "core/src/philox.h"

namespace spoolgrad::detail {

Fields Fields::of(const KernelCall& call) {
  Fields fields;
  fields.operands_ = call.operands;
  if (call.describe != nullptr) call.describe(call.arguments, fields);
  return fields;
}

void Fields::add_element(std::string_view name, const Element& element, ScalarType dtype) {
  const Scalar value = from_element(element.bytes, dtype);
  if (value.isIntegral(true)) return add_one(name, value.toLong());
  const std::complex<double> number = value.toComplexDouble();
  for (const double part : {number.real(), number.imag()}) {
    toRealValueType(dtype) == kFloat64 ? add_one(name, part)
                                       : add_one(name, static_cast<float>(part));
  }
}

std::string Fields::change_to(const Fields& later) const {
  const auto [before, now] =
      std::ranges::mismatch(fields_, later.fields_, {}, &Field::bits, &Field::bits);
  // A list's length follows from the fields before its end.
  if (before == fields_.end() || now == later.fields_.end()) return {};
  return str(before->name, " was ", before->show(before->bits), " and is now ",
             now->show(now->bits));
}

std::string_view Fields::take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.size(), name.size() + sizeof(", ") - 1));
  return name;
}

std::string Fields::show_real(float number) { return fmt::to_string(number); }
std::string Fields::show_real(double number) { return fmt::to_string(number); }

// The arguments of the generators' kernels.

template <>
void list_fields(const uint64_t& arguments, Fields& fields) {
  fields.add("the seed", arguments);
}
template <>
void list_fields(const int64_t& arguments, Fields& fields) {
  fields.add("the size", arguments);
}
SPOOLGRAD_FIELDS(PhiloxStream, seed, offset)

}  // namespace spoolgrad::detail
