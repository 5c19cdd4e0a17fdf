# Two bundles of settings. Neither reaches the programs that use the library.

# For all of our code: the library, the tests and the examples.
add_library(spoolgrad_warnings INTERFACE)
target_compile_options(spoolgrad_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SPOOLGRAD_WERROR}>>:-Werror>")

# For code that includes headers from PART/src: the library, and the tests of its internals.
add_library(spoolgrad_internals INTERFACE)
target_include_directories(spoolgrad_internals INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(spoolgrad_internals INTERFACE Eigen3::Eigen spdlog::spdlog ZLIB::ZLIB)

target_compile_definitions(spoolgrad_internals INTERFACE
  Eigen=spoolgrad_eigen   # or the linker may swap in a user's copy, built with other flags
  EIGEN_DONT_PARALLELIZE  # threads come from parallel_for alone
  EIGEN_FAST_MATH=0)      # or sqrt(inf) is NaN

# The compiler fuses no multiply-add by itself, so vector bodies and their tails round alike.
set(spoolgrad_kernel_flags -ffp-contract=off -fno-math-errno)
# A project that adds spoolgrad and names no build type would otherwise get unoptimised kernels.
list(APPEND spoolgrad_kernel_flags "$<$<CONFIG:>:-O3>" "$<$<CONFIG:>:-DNDEBUG>")
if(SPOOLGRAD_ARCH STREQUAL "portable")
  # AVX2 and FMA, which date from 2013. Every AArch64 processor has NEON.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    list(APPEND spoolgrad_kernel_flags -march=x86-64-v3)
  endif()
elseif(SPOOLGRAD_ARCH STREQUAL "native")
  # Cross compilers have no such flag, and neither has an older Clang for Apple's processors.
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native SPOOLGRAD_HAS_MARCH_NATIVE)
  if(SPOOLGRAD_HAS_MARCH_NATIVE)
    list(APPEND spoolgrad_kernel_flags -march=native)
  endif()
elseif(SPOOLGRAD_ARCH)
  list(APPEND spoolgrad_kernel_flags "-march=${SPOOLGRAD_ARCH}")
endif()
target_compile_options(spoolgrad_internals INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${spoolgrad_kernel_flags}>")
