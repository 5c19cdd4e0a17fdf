#pragma once

// On macOS int64_t is long long, and so another type than ptrdiff_t; on Linux both are long. Code
// such as std::min(count, std::ssize(list)) compiles on one and not on the other. Included before
// all else, this header takes the place of two of glibc's, and makes Linux as strict.

#define _BITS_STDINT_INTN_H
#define _BITS_STDINT_UINTN_H

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;

using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;

// INT64_MAX and its kin follow.
#include <stdint.h>
#undef __INT64_C
#undef __UINT64_C
#define __INT64_C(number) number##LL
#define __UINT64_C(number) number##ULL
