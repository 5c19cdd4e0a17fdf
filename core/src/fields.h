#pragma once

#include <spoolgrad/core/error.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/src/dtypes.h"
#include "core/src/launch.h"

namespace spoolgrad::detail {

/// A kernel's arguments as a flat list of named numbers, so that two calls can be compared.
class Fields {
 public:
  template <class Arguments>
  static Fields of(const Arguments& arguments) {
    Fields fields;
    list_fields(arguments, fields);
    return fields;
  }
  static Fields of(const KernelCall& call);

  /// `names` has a name for each value, with commas between. A value is a number, an array, or a
  /// struct that has list_fields().
  template <class... Values>
  void add(std::string_view names, const Values&... values) {
    (add_one(take_name(names), values), ...);
  }
  void add_element(std::string_view name, const Element& element, ScalarType dtype);
  /// While a call's fields are listed: whether one of its operands is a tensor, and not absent.
  bool has_operand(size_t index) const { return operands_[index].storage != nullptr; }

  /// The first difference, as in "eps was 0.1 and is now 0.2". Empty if there is none.
  std::string change_to(const Fields& later) const;

  void append_bits(std::vector<uint64_t>& words) const {
    for (const Field& field : fields_) words.push_back(field.bits);
  }

  /// For a kernel that serves many formulas, the number of this call's.
  int formula = 0;

 private:
  struct Field {
    std::string_view name;
    /// Bits are compared, so that a NaN equals itself.
    uint64_t bits;
    std::string (*show)(uint64_t bits);
  };

  static std::string_view take_name(std::string_view& names);
  /// The shortest text that reads back as the same number.
  static std::string show_real(float number);
  static std::string show_real(double number);

  template <class T>
  static std::string show(uint64_t bits) {
    T value;
    std::memcpy(&value, &bits, sizeof(T));
    if constexpr (std::is_floating_point_v<T>) {
      return show_real(value);
    } else if constexpr (std::is_same_v<T, ScalarType>) {
      return str(value);
    } else {
      return str(static_cast<int64_t>(value));
    }
  }

  template <class T>
  void add_one(std::string_view name, const T& value) {
    if constexpr (std::is_array_v<T>) {
      for (const auto& element : value) add_one(name, element);
    } else if constexpr (std::is_class_v<T>) {
      list_fields(value, *this);
    } else {
      std::memcpy(&fields_.emplace_back(Field{name, 0, show<T>}).bits, &value, sizeof(T));
    }
  }

  std::vector<Field> fields_;
  ArrayRef<Operand> operands_;
};

}  // namespace spoolgrad::detail

/// Defines list_fields() for a struct. It does not compile unless it has a name for each member.
#define SPOOLGRAD_FIELDS(Struct, ...)                         \
  template <>                                                 \
  void list_fields(const Struct& arguments, Fields& fields) { \
    const auto& [__VA_ARGS__] = arguments;                    \
    fields.add(#__VA_ARGS__, __VA_ARGS__);                    \
  }
