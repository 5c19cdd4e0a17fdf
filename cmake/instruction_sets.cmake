# Turns SPOOLGRAD_ARCH into compiler flags. A portable build for x86-64 is for the oldest such
# processor, but has the CPU's kernels once for each of `spoolgrad_sets`.

# Sets RESULT to the flags for this machine's processor.
function(spoolgrad_native_flags result)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/empty.cpp")
  file(WRITE "${source}" "")
  separate_arguments(arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}")
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" ${arguments} -march=native -dM -E "${source}"
    RESULT_VARIABLE status OUTPUT_VARIABLE macros ERROR_QUIET)
  # Cross compilers have no such flag, and neither has an older Clang for Apple's processors.
  set(${result} "" PARENT_SCOPE)
  if(status EQUAL 0)
    # A compiler cache sees only the word "native", and would serve the objects to another
    # processor. So a flag that changes no code carries a digest of what the word means here.
    string(REGEX MATCHALL "#define __[A-Za-z0-9_]+" macros "${macros}")
    list(SORT macros)
    string(MD5 digest "${macros}")
    set(${result} -march=native -frandom-seed=${digest} PARENT_SCOPE)
  endif()
endfunction()

set(spoolgrad_sets "")
block(PROPAGATE spoolgrad_sets)
  set(flags "")
  set(is_x86_64 OFF)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(is_x86_64 ON)
  endif()

  if(EMSCRIPTEN)
    # Eigen knows WebAssembly's vectors only as SSE2, which Emscripten translates.
    set(flags -msimd128 -msse2)
  elseif(SPOOLGRAD_ARCH STREQUAL "native")
    spoolgrad_native_flags(flags)
  elseif(NOT SPOOLGRAD_ARCH STREQUAL "portable")
    list(TRANSFORM SPOOLGRAD_ARCH PREPEND -march= OUTPUT_VARIABLE flags)
  elseif(is_x86_64 AND APPLE)
    # Every Intel Mac that runs macOS 13 has AVX2, and Apple's tools cannot rename symbols.
    set(flags -march=x86-64-v3)
  elseif(is_x86_64)
    if(NOT CMAKE_NM OR NOT CMAKE_OBJCOPY)
      message(FATAL_ERROR "A portable build needs nm and objcopy, from binutils or LLVM")
    endif()
    set(spoolgrad_sets sse2 avx2 avx512)
    set(flags -march=x86-64)
    target_compile_definitions(spoolgrad_internals INTERFACE SPOOLGRAD_SEVERAL_SETS)
  endif()

  # On Windows, GCC keeps AVX registers on a stack that it does not align for them. Some builds of it
  # hide that; the assembler can for all.
  if(MINGW AND is_x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND flags -Wa,-muse-unaligned-vector-move)
  endif()
  target_compile_options(spoolgrad_internals INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endblock()

# Compiles TARGET as part of one set. Its namespace cpu gets another name, and so does its Eigen.
function(spoolgrad_compile_for_set target set)
  set(level_of_sse2 x86-64)
  set(level_of_avx2 x86-64-v3)
  set(level_of_avx512 x86-64-v4)
  # As a library, so that these come after the flags of the libraries that the target has already.
  add_library(${target}_flags INTERFACE)
  target_compile_options(${target}_flags INTERFACE -march=${level_of_${set}} -fno-lto)
  target_compile_definitions(${target}_flags INTERFACE
    cpu=cpu_${set} spoolgrad_eigen=spoolgrad_eigen_cpu_${set})
  target_link_libraries(${target} PRIVATE ${target}_flags)

  get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
  set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
    "${CMAKE_COMMAND}" "-DSET=cpu_${set}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
    -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compile_for_set.cmake" -- ${launcher})
endfunction()
