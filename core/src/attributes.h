#pragma once

#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/scalar.h>

#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace spoolgrad::detail {

/// The arguments of an operation that are not tensors, by name: a softmax has "dim".
class Attributes {
 public:
  using Value = std::variant<Scalar, std::vector<int64_t>>;

  /// `names` has a name for each value, with ", " between. A value is a number, an enum or a list.
  template <class... Values>
  void add([[maybe_unused]] std::string_view names, const Values&... added) {
    (values.emplace(take_name(names), value_of(added)), ...);
  }

  const Scalar& number(const char* name) const { return std::get<Scalar>(values.at(name)); }

  std::map<std::string, Value> values;

 private:
  static std::string_view take_name(std::string_view& names) {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(name.size() + 2, names.size()));
    return name.substr(name.rfind('.') + 1);
  }

  template <class T>
  static Value value_of(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return Scalar(static_cast<int64_t>(value));
    } else if constexpr (std::is_convertible_v<T, Scalar>) {
      return Scalar(value);
    } else {
      return std::vector<int64_t>(std::begin(value), std::end(value));
    }
  }
};

}  // namespace spoolgrad::detail

/// Inside an operation's struct, shows these members to observers. `kernel.eps` is called "eps".
#define SPOOLGRAD_ATTRIBUTES(...)                                \
  void list(::spoolgrad::detail::Attributes& attributes) const { \
    attributes.add(#__VA_ARGS__, __VA_ARGS__);                   \
  }
