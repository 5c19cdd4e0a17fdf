// The regular elementwise operations, each with its struct in ops/src/formulas/. A line here
// declares and defines every form of the operation, and gives it kernels on both back ends.
// ops/unary.h and ops/binary.h show the signatures, and declare the irregular operations.
//
// A file that includes this list first defines the macros for the lines that it wants.

#ifndef SPOOLGRAD_UNARY
#define SPOOLGRAD_UNARY(...)
#endif
#ifndef SPOOLGRAD_BINARY
#define SPOOLGRAD_BINARY(...)
#endif
#ifndef SPOOLGRAD_BINARY_OF_TENSORS
#define SPOOLGRAD_BINARY_OF_TENSORS(...)
#endif
#ifndef SPOOLGRAD_FUNCTION
#define SPOOLGRAD_FUNCTION(...)
#endif

// f(x), f_(x), f_out(out, x), x.f() and x.f_().

/// 1 / sqrt(x). At 0 it is infinite.
SPOOLGRAD_UNARY(rsqrt, Rsqrt)
/// The square root; NaN for a negative real.
SPOOLGRAD_UNARY(sqrt, Sqrt)
/// 1 / x.
SPOOLGRAD_UNARY(reciprocal, Reciprocal)
/// e to the power x.
SPOOLGRAD_UNARY(exp, Exp)
/// exp(x) - 1, accurate near 0.
SPOOLGRAD_UNARY(expm1, Expm1)
/// The natural logarithm.
SPOOLGRAD_UNARY(log, Log)
/// log(1 + x), accurate near 0.
SPOOLGRAD_UNARY(log1p, Log1p)
/// The logarithm to base 2.
SPOOLGRAD_UNARY(log2, Log2)
/// The logarithm to base 10.
SPOOLGRAD_UNARY(log10, Log10)
/// The sine of an angle in radians.
SPOOLGRAD_UNARY(sin, Sin)
/// The cosine of an angle in radians.
SPOOLGRAD_UNARY(cos, Cos)
/// The tangent of an angle in radians.
SPOOLGRAD_UNARY(tan, Tan)
/// The inverse sine.
SPOOLGRAD_UNARY(asin, Asin)
/// The inverse cosine.
SPOOLGRAD_UNARY(acos, Acos)
/// The inverse tangent.
SPOOLGRAD_UNARY(atan, Atan)
/// The hyperbolic sine.
SPOOLGRAD_UNARY(sinh, Sinh)
/// The hyperbolic cosine.
SPOOLGRAD_UNARY(cosh, Cosh)
/// The hyperbolic tangent.
SPOOLGRAD_UNARY(tanh, Tanh)
/// The inverse hyperbolic tangent.
SPOOLGRAD_UNARY(atanh, Atanh)
/// 1 / (1 + exp(-x)).
SPOOLGRAD_UNARY(sigmoid, Sigmoid)
/// The error function.
SPOOLGRAD_UNARY(erf, Erf)
/// -x.
SPOOLGRAD_UNARY(neg, Neg)
/// The magnitude; real for a complex tensor.
SPOOLGRAD_UNARY(abs, Abs)
/// -1, 0 or 1.
SPOOLGRAD_UNARY(sign, Sign)
/// Like sign, and z / |z| for a complex tensor.
SPOOLGRAD_UNARY(sgn, Sgn)
/// The nearest whole number at or below.
SPOOLGRAD_UNARY(floor, Floor)
/// The nearest whole number at or above.
SPOOLGRAD_UNARY(ceil, Ceil)
/// The nearest whole number. A tie goes to the even one.
SPOOLGRAD_UNARY(round, Round)
/// The nearest whole number toward zero.
SPOOLGRAD_UNARY(trunc, Trunc)
/// max(x, 0).
SPOOLGRAD_UNARY(relu, Relu)
/// True where the element is zero.
SPOOLGRAD_UNARY(logical_not, LogicalNot)

// f(x, other), f_out(out, x, other), x.f(other) and x.f_(other), with a tensor or a number.

/// self * other.
SPOOLGRAD_BINARY(mul, Mul)
/// self / other; float32 for integers.
SPOOLGRAD_BINARY(div, Div)
/// The remainder of floor division, with the sign of `other`.
SPOOLGRAD_BINARY(remainder, Remainder)
/// The remainder of truncating division, with the sign of `self`.
SPOOLGRAD_BINARY(fmod, Fmod)
/// self == other, as bool.
SPOOLGRAD_BINARY(eq, Eq)
/// self != other, as bool.
SPOOLGRAD_BINARY(ne, Ne)
/// self < other, as bool.
SPOOLGRAD_BINARY(lt, Lt)
/// self <= other, as bool.
SPOOLGRAD_BINARY(le, Le)
/// self > other, as bool.
SPOOLGRAD_BINARY(gt, Gt)
/// self >= other, as bool.
SPOOLGRAD_BINARY(ge, Ge)
/// self & other, on integers or bool.
SPOOLGRAD_BINARY(bitwise_and, BitwiseAnd)
/// self | other, on integers or bool.
SPOOLGRAD_BINARY(bitwise_or, BitwiseOr)
/// self ^ other, on integers or bool.
SPOOLGRAD_BINARY(bitwise_xor, BitwiseXor)

// The same with a tensor only.

/// The angle of the point (other, self).
SPOOLGRAD_BINARY_OF_TENSORS(atan2, Atan2)
/// True where both are nonzero.
SPOOLGRAD_BINARY_OF_TENSORS(logical_and, LogicalAnd)
/// True where either is nonzero.
SPOOLGRAD_BINARY_OF_TENSORS(logical_or, LogicalOr)
/// True where just one is nonzero.
SPOOLGRAD_BINARY_OF_TENSORS(logical_xor, LogicalXor)

// f(x, ...) and x.f(...), with any further parameters after the name. These lines only declare.
// The function is written by hand, usually from other operations; SPOOLGRAD_METHOD adds the method.

/// The complex conjugate, as a new tensor; a real tensor as it is.
SPOOLGRAD_FUNCTION(conj)
/// True where the element is neither NaN nor infinite.
SPOOLGRAD_FUNCTION(isfinite)

#undef SPOOLGRAD_UNARY
#undef SPOOLGRAD_BINARY
#undef SPOOLGRAD_BINARY_OF_TENSORS
#undef SPOOLGRAD_FUNCTION
