// Elementwise operations under a second name, mostly NumPy's, and then under their first. A file
// that includes this list first defines both macros.

// f(x), f_(x), x.f() and x.f_().
SPOOLGRAD_UNARY_ALIAS(absolute, abs)
SPOOLGRAD_UNARY_ALIAS(negative, neg)
SPOOLGRAD_UNARY_ALIAS(fix, trunc)

// f(x, other), x.f(other) and the method that writes in place, with a tensor or a number.
SPOOLGRAD_BINARY_ALIAS(multiply, multiply_, mul)
SPOOLGRAD_BINARY_ALIAS(divide, divide_, div)
SPOOLGRAD_BINARY_ALIAS(true_divide, true_divide_, div)
SPOOLGRAD_BINARY_ALIAS(greater, greater_, gt)
SPOOLGRAD_BINARY_ALIAS(greater_equal, greater_equal_, ge)
SPOOLGRAD_BINARY_ALIAS(less, less_, lt)
SPOOLGRAD_BINARY_ALIAS(less_equal, less_equal_, le)
SPOOLGRAD_BINARY_ALIAS(not_equal, not_equal_, ne)
SPOOLGRAD_BINARY_ALIAS(__and__, __iand__, bitwise_and)
SPOOLGRAD_BINARY_ALIAS(__or__, __ior__, bitwise_or)
SPOOLGRAD_BINARY_ALIAS(__xor__, __ixor__, bitwise_xor)
SPOOLGRAD_BINARY_ALIAS(__lshift__, __ilshift__, bitwise_left_shift)
SPOOLGRAD_BINARY_ALIAS(__rshift__, __irshift__, bitwise_right_shift)

#undef SPOOLGRAD_UNARY_ALIAS
#undef SPOOLGRAD_BINARY_ALIAS
