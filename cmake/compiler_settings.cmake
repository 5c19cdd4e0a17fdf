# How our code is compiled. Only the last part reaches the programs that use the library.

# For all of our code: the library, the tests and the examples.
add_library(spoolgrad_warnings INTERFACE)
target_compile_options(spoolgrad_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SPOOLGRAD_WERROR}>>:-Werror>")

# Windows's plain object files have too few sections for our templates.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(spoolgrad_warnings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>")
endif()

# For code that includes headers from PART/src: the library, and the tests of its internals.
add_library(spoolgrad_internals INTERFACE)
target_include_directories(spoolgrad_internals INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(spoolgrad_internals INTERFACE Eigen3::Eigen spoolgrad_spdlog ZLIB::ZLIB)

target_compile_definitions(spoolgrad_internals INTERFACE
  Eigen=spoolgrad_eigen   # or the linker may swap in a user's copy, built with other flags
  EIGEN_DONT_PARALLELIZE  # threads come from parallel_for alone
  EIGEN_FAST_MATH=0)      # or sqrt(inf) is NaN

# The compiler fuses no multiply-add by itself, so vector bodies and their tails round alike.
set(spoolgrad_kernel_flags -ffp-contract=off -fno-math-errno)
# A project that adds spoolgrad and names no build type would otherwise get unoptimised kernels.
list(APPEND spoolgrad_kernel_flags "$<$<CONFIG:>:-O3>" "$<$<CONFIG:>:-DNDEBUG>")
target_compile_options(spoolgrad_internals INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${spoolgrad_kernel_flags}>")

# What every program that uses the library needs too. CMake and pkg-config pass these on.
set(spoolgrad_compile_options "")
set(spoolgrad_link_options "")
if(EMSCRIPTEN)
  # By default no exception can be caught, one that is not loses its message, the memory has 16 MB,
  # and the stack 64 KB.
  set(spoolgrad_compile_options -fwasm-exceptions)
  set(spoolgrad_link_options
    -fwasm-exceptions -sEXCEPTION_STACK_TRACES -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=8MB)
elseif(NOT BUILD_SHARED_LIBS)
  # No code calls the check of the processor, so the linker must be told to take it from an archive.
  if(APPLE)
    set(spoolgrad_link_options -Wl,-u,_spoolgrad_check_processor)
  else()
    set(spoolgrad_link_options -Wl,-u,spoolgrad_check_processor)
  endif()
endif()
target_compile_options(spoolgrad_warnings INTERFACE ${spoolgrad_compile_options})
