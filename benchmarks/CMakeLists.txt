# For profiling: cmake --build --preset release --target workloads cores
# benchmarks/compare builds these by itself, in the same way against both libraries.
foreach(name workloads cores five_lines)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE spoolgrad::torch spoolgrad_warnings)
endforeach()
target_include_directories(cores PRIVATE "${PROJECT_SOURCE_DIR}")
