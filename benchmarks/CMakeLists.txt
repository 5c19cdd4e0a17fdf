# For profiling: cmake --build --preset release --target workloads cores
# benchmarks/compare builds these by itself, in the same way against both libraries.
foreach(name workloads cores five_lines)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE spoolgrad::torch spoolgrad_warnings)
endforeach()
target_include_directories(cores PRIVATE "${PROJECT_SOURCE_DIR}")

if(SPOOLGRAD_CUDA AND SPOOLGRAD_CUDA_EMULATED AND SPOOLGRAD_TESTS)
  add_executable(counts counts.cpp)
  set_target_properties(counts PROPERTIES EXCLUDE_FROM_ALL FALSE)
  target_link_libraries(counts PRIVATE spoolgrad::torch spoolgrad_cuda_api spoolgrad_warnings)
  target_compile_options(counts PRIVATE -O0)
  add_test(NAME documented_counts COMMAND counts --check "${PROJECT_SOURCE_DIR}/docs/cuda.md"
    small/ medium/image_cnn train/gpt_tiny odd/mlp_dropout host/item)
endif()
