# The CUDA back end: the sources of cuda/, compiled by nvcc or, for the tests, against an emulator.

include(cmake/find_gpu.cmake)
if(NOT SPOOLGRAD_CUDA)
  return()
endif()

# What code that calls CUDA links to.
add_library(spoolgrad_cuda_api INTERFACE)

if(SPOOLGRAD_CUDA_EMULATED)
  if(SPOOLGRAD_INSTALL OR BUILD_SHARED_LIBS)
    message(FATAL_ERROR "The emulator is for tests: use the preset cuda-emulated, which builds a "
      "static library and installs nothing")
  endif()
  include(tests/cuda/emulator/emulator.cmake)
  target_link_libraries(spoolgrad_cuda_api INTERFACE cuda_emulator)
  add_dependencies(spoolgrad_everyday cuda_emulator)
else()
  if(NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  # The driver and cuBLAS are loaded at first use, so programs start on machines that have neither.
  spoolgrad_needs_at_runtime(CUDAToolkit "CUDA::cudart;${CMAKE_DL_LIBS}")
  target_link_libraries(spoolgrad_cuda_api INTERFACE CUDA::cudart ${CMAKE_DL_LIBS})
  # The target is older than the language, so it did not pick these up by itself.
  foreach(property CUDA_ARCHITECTURES CUDA_COMPILER_LAUNCHER CUDA_RUNTIME_LIBRARY)
    set_property(TARGET ${spoolgrad_libraries} PROPERTY ${property} ${CMAKE_${property}})
  endforeach()
  if(NOT BUILD_SHARED_LIBS)
    set_target_properties(spoolgrad_everyday PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  endif()

  set(flags ${spoolgrad_nvcc_flags})
  if(SPOOLGRAD_WERROR)
    list(APPEND flags --Werror=all-warnings)
  endif()
  target_compile_options(spoolgrad_cuda_api INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endif()

# Adds SOURCES, which may hold kernels, to TARGET, and lets it call CUDA.
function(spoolgrad_add_cuda_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:spoolgrad_cuda_api>")
  target_compile_definitions(${target} PRIVATE SPOOLGRAD_CUDA)
  list(FILTER ARGN INCLUDE REGEX "\\.cu$")
  if(SPOOLGRAD_CUDA_EMULATED AND ARGN)
    set_source_files_properties(${ARGN} PROPERTIES
      LANGUAGE CXX COMPILE_OPTIONS "${spoolgrad_emulated_kernel_flags}")
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/cuda/src/*.cu" "${PROJECT_SOURCE_DIR}/cuda/src/*.cpp")
spoolgrad_add_cuda_sources(spoolgrad_everyday ${sources})
spoolgrad_add_cuda_sources(spoolgrad)
