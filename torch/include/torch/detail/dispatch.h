// The AT_DISPATCH macros, which call a lambda with `scalar_t` as the C++ type of a dtype:
//
//   AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] { x.data_ptr<scalar_t>()[0] *= 2; });
#pragma once

#include <torch/detail/namespaces.h>

namespace spoolgrad::detail {

template <ScalarType kDtype>
using ElementOf = std::tuple_element_t<
    static_cast<size_t>(kDtype),
    std::tuple<bool, uint8_t, int8_t, int16_t, int32_t, int64_t, Half, BFloat16, float, double,
               std::complex<float>, std::complex<double>>>;

inline ScalarType dispatched_dtype(ScalarType dtype) { return dtype; }
inline ScalarType dispatched_dtype(TensorType type) { return type.scalarType(); }

[[noreturn]] inline void fail_dispatch(std::string_view name, ScalarType dtype) {
  fail_in(name, "not implemented for ", dtype, "; convert the tensor with to()");
}

}  // namespace spoolgrad::detail

// A switch, because in a generic lambda the program's code would need the word `template`.
#define AT_DISPATCH_SWITCH(type, name, ...)                                                    \
  [&] {                                                                                        \
    switch (::spoolgrad::detail::dispatched_dtype(type)) {                                     \
      __VA_ARGS__                                                                              \
      default:                                                                                 \
        ::spoolgrad::detail::fail_dispatch(name, ::spoolgrad::detail::dispatched_dtype(type)); \
    }                                                                                          \
  }()

#define SPOOLGRAD_DISPATCH_CASE(dtype, alias, ...)                        \
  case dtype: {                                                           \
    using alias [[maybe_unused]] = ::spoolgrad::detail::ElementOf<dtype>; \
    return __VA_ARGS__();                                                 \
  }
#define AT_DISPATCH_CASE(dtype, ...) SPOOLGRAD_DISPATCH_CASE(dtype, scalar_t, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kFloat32, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kFloat64, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)   \
  AT_DISPATCH_CASE(::c10::kUInt8, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kInt8, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kInt16, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kInt32, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kInt64, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES(...)           \
  AT_DISPATCH_CASE(::c10::kComplexFloat, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kComplexDouble, __VA_ARGS__)

/// A family of dtypes.
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_COMPLEX_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(type, name, ...)   \
  AT_DISPATCH_SWITCH(type, name,                                  \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX(type, name, ...)   \
  AT_DISPATCH_SWITCH(type, name,                             \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) \
  AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...)      \
  AT_DISPATCH_SWITCH(type, name,                                 \
                     AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__) \
                         AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__))

/// int32 and int64, as `index_t`.
#define AT_DISPATCH_INDEX_TYPES(type, name, ...)                                  \
  AT_DISPATCH_SWITCH(type, name,                                                  \
                     SPOOLGRAD_DISPATCH_CASE(::c10::kInt32, index_t, __VA_ARGS__) \
                         SPOOLGRAD_DISPATCH_CASE(::c10::kInt64, index_t, __VA_ARGS__))

/// A family and further dtypes.
#define AT_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(                                      \
      type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, type, name, ...)                                     \
  AT_DISPATCH_SWITCH(type, name,                                                                   \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND3(a, b, c, type, name, ...)                                  \
  AT_DISPATCH_SWITCH(type, name,                                                                   \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(                                      \
      type, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                      \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, type, name, ...)                                     \
  AT_DISPATCH_SWITCH(type, name,                                                              \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND3(a, b, c, type, name, ...)                                  \
  AT_DISPATCH_SWITCH(type, name,                                                              \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                         AT_DISPATCH_CASE(b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                                        \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)       \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)    \
                             AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2(a, b, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                                           \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)          \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)       \
                             AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(a, type, name, ...)    \
  AT_DISPATCH_SWITCH(type, name,                                     \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__)         \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__) \
                             AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(a, b, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                                      \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__)          \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)  \
                             AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(a, b, c, type, name, ...)                       \
  AT_DISPATCH_SWITCH(type, name,                                                               \
                     AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__)                                   \
                         AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)                           \
                             AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__) \
                                 AT_DISPATCH_CASE(c, __VA_ARGS__))
