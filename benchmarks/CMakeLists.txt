# For profiling: cmake --build --preset release --target workloads
# benchmarks/compare builds these by itself, in the same way against both libraries.
foreach(name workloads five_lines)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE spoolgrad::torch spoolgrad_warnings)
endforeach()

# Only for clang-tidy and editors: benchmarks/compare builds it for the processor at hand.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_library(floor_program OBJECT floor.cpp)
  target_link_libraries(floor_program PRIVATE OpenMP::OpenMP_CXX spoolgrad_warnings)
endif()
