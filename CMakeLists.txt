cmake_minimum_required(VERSION 3.25)
project(spoolgrad
  VERSION 0.1.0
  DESCRIPTION "A tape-based autograd engine and small deep-learning framework"
  LANGUAGES CXX)

# Inside another project, only the library is built.
option(SPOOLGRAD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SPOOLGRAD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SPOOLGRAD_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(SPOOLGRAD_WERROR "Treat compiler warnings as errors" OFF)
set(SPOOLGRAD_ARCH native CACHE STRING
  "Instruction set of the kernels: as for -march, portable, or empty for the compiler's default")

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "spoolgrad's kernels need the vector types of GCC or Clang, which MSVC lacks. "
    "On Windows, build with MinGW-w64; see docs/building.md.")
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/top_level.cmake)
endif()
include(cmake/dependencies.cmake)
include(cmake/compiler_settings.cmake)
include(cmake/joined_sources.cmake)
include(cmake/instruction_sets.cmake)
include(cmake/library.cmake)
include(cmake/stack_trace.cmake)
include(cmake/tape_page.cmake)
include(cmake/cuda.cmake)
if(SPOOLGRAD_INSTALL)
  include(cmake/install.cmake)
endif()

if(SPOOLGRAD_TESTS OR SPOOLGRAD_EXAMPLES)
  add_subdirectory(playground)
endif()
if(SPOOLGRAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SPOOLGRAD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(examples/lessons)
endif()
add_subdirectory(torch)
add_subdirectory(distributed)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
  if(SPOOLGRAD_INSTALL)
    include(cmake/package.cmake)
  endif()
endif()
