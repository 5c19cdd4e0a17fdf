# For profiling: cmake --build --preset release --target workloads
# benchmarks/compare builds these by itself, in the same way against both libraries.
foreach(name workloads five_lines)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE spoolgrad::torch spoolgrad_warnings)
endforeach()
