# The CUDA back end: the sources of cuda/, compiled by nvcc or, for the tests, against an emulator.

function(spoolgrad_detect_gpu result)
  set(${result} OFF PARENT_SCOPE)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
  if(gpus MATCHES "GPU 0")
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      # C++20 needs nvcc 12.
      execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --version OUTPUT_VARIABLE about ERROR_QUIET)
      if(about MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
        set(${result} ON PARENT_SCOPE)
      endif()
    endif()
  endif()
endfunction()

if(NOT DEFINED SPOOLGRAD_CUDA OR (SPOOLGRAD_CUDA AND NOT SPOOLGRAD_CUDA_EMULATED))
  spoolgrad_detect_gpu(spoolgrad_has_gpu)
endif()
option(SPOOLGRAD_CUDA "Build the CUDA back end; on where there is a toolkit and a GPU"
  ${spoolgrad_has_gpu})
option(SPOOLGRAD_CUDA_EMULATED "For testing: run the CUDA back end on an emulator" OFF)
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
  add_dependencies(spoolgrad cuda_emulator)
else()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(spoolgrad_has_gpu)
      set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The GPUs to compile for")
    else()
      set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to compile for")
    endif()
  endif()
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
    set_property(TARGET spoolgrad PROPERTY ${property} ${CMAKE_${property}})
  endforeach()
  if(NOT BUILD_SHARED_LIBS)
    set_target_properties(spoolgrad PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  endif()

  # As on the CPU, a multiply-add is fused only where the source says fma.
  set(flags -std=c++20 --expt-relaxed-constexpr --fmad=false -Xcompiler=-ffp-contract=off)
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
spoolgrad_add_cuda_sources(spoolgrad ${sources})
