add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(test_settings INTERFACE spoolgrad::torch spoolgrad_warnings GTest::gmock)

if(EMSCRIPTEN)
  # In Node, on the machine's own files.
  target_link_options(test_settings INTERFACE -sNODERAWFS -sEXIT_RUNTIME)
  target_compile_options(gtest PUBLIC ${spoolgrad_compile_options})
  target_compile_options(gmock PUBLIC ${spoolgrad_compile_options})
endif()

# main() and shared helpers. Only these sources see the absolute path of this folder, so the other
# objects can be cached across checkouts.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_link_libraries(test_support PUBLIC test_settings)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)
target_compile_options(test_support PRIVATE -O0)
target_compile_definitions(test_support PRIVATE
  "SPOOLGRAD_TEST_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\"")

function(spoolgrad_register_tests program)
  add_test(NAME ${program} COMMAND ${program} --gtest_brief=1)
  # GoogleTest calls it a success when a filter matches nothing.
  set_tests_properties(${program} PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from ")
endfunction()

# Builds the sources of FOLDER, apart from its tools/, into the program FOLDER_tests. Most
# tests take far longer to compile than to run, so only those that say OPTIMIZE are optimised.
function(spoolgrad_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg OPTIMIZE "" LINK)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
    "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/tools/")
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support ${arg_LINK})
  spoolgrad_join_by_folder(${folder}_tests)
  if(arg_OPTIMIZE)
    # The sanitizer presets keep their -Og, which compiles far sooner with their checks.
    target_compile_options(${folder}_tests PRIVATE "$<$<NOT:$<CONFIG:Asan,Tsan>>:-O1>")
  else()
    # Unoptimised, these checks of each pointer take a third of the time. The library keeps them.
    target_compile_options(${folder}_tests PRIVATE
      -O0 "$<$<CONFIG:Asan>:-fno-sanitize=null,alignment,vptr,pointer-overflow>")
  endif()
  spoolgrad_register_tests(${folder}_tests)
endfunction()

spoolgrad_add_tests(core)
if(NOT EMSCRIPTEN)
  add_test(NAME threads_from_the_environment COMMAND core_tests --gtest_filter=Workers.FollowOmp*)
  set_tests_properties(threads_from_the_environment PROPERTIES
    ENVIRONMENT OMP_NUM_THREADS=37,2 PASS_REGULAR_EXPRESSION "PASSED  . 1 test")
endif()
spoolgrad_add_tests(autograd)
spoolgrad_add_tests(kernels LINK spoolgrad_internals OPTIMIZE)
if(spoolgrad_sets)
  # These call kernels directly. No other build tests the oldest set so by default.
  spoolgrad_compile_for_set(kernels_tests sse2)
endif()
spoolgrad_add_tests(ops LINK Eigen3::Eigen)
# The oldest set and the middle one; the run above has the best that the processor has.
foreach(set IN LISTS spoolgrad_sets)
  if(NOT set STREQUAL "avx512")
    add_test(NAME ops_tests_with_${set} COMMAND ops_tests --gtest_brief=1)
    set_tests_properties(ops_tests_with_${set} PROPERTIES
      ENVIRONMENT SPOOLGRAD_CPU=${set} SKIP_REGULAR_EXPRESSION "this processor lacks")
  endif()
endforeach()
spoolgrad_add_tests(nn LINK ZLIB::ZLIB)
spoolgrad_add_tests(onnx LINK spoolgrad_protozero)
spoolgrad_add_tests(autocast)
spoolgrad_add_tests(inspect LINK nlohmann_json::nlohmann_json)
target_compile_options(inspect_tests PRIVATE -g1)  # anomalies are traced to lines
spoolgrad_add_tests(mistakes)
target_compile_options(mistakes_tests PRIVATE -g1)  # and so are errors and warnings
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME wrong_constructor COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DFOLDERS=${spoolgrad_include_dirs}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/mistakes/wrong_constructor.cmake")
endif()
spoolgrad_add_tests(playground LINK playground_core)
spoolgrad_add_tests(capture LINK ${CMAKE_DL_LIBS})
target_sources(capture_tests PRIVATE nn/heap_count.cpp)
if(SPOOLGRAD_EXAMPLES AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/course")
  add_subdirectory(course)
endif()
add_subdirectory(docs)
if(NOT EMSCRIPTEN)
  add_subdirectory(guest)
endif()
add_subdirectory(page)

find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND CMAKE_NM AND NOT spoolgrad_sets AND NOT WIN32 AND NOT EMSCRIPTEN)
  add_test(NAME layers COMMAND_EXPAND_LISTS COMMAND "${Python3_EXECUTABLE}"
    "${CMAKE_CURRENT_SOURCE_DIR}/layers/check_layers.py" "${CMAKE_NM}"
    "$<TARGET_OBJECTS:spoolgrad_everyday>" "$<TARGET_OBJECTS:spoolgrad>")
endif()

if(Python3_FOUND AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT SPOOLGRAD_CUDA_EMULATED
    AND NOT WIN32)
  add_test(NAME torch_names COMMAND "${Python3_EXECUTABLE}"
    "${PROJECT_SOURCE_DIR}/scripts/write-torch-names" --check)
  set_tests_properties(torch_names PROPERTIES ENVIRONMENT "GXX=${CMAKE_CXX_COMPILER}")
endif()

if(SPOOLGRAD_CCACHE)
  add_test(NAME compiler_cache COMMAND "${CMAKE_COMMAND}"
    "-DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/compiler_cache"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/compiler_cache.cmake")
endif()

if(UNIX AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME gpu_detection COMMAND "${CMAKE_COMMAND}"
    "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/gpu_detection"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/gpu_detection/check.cmake")
endif()

# Builds the sources of FOLDER, which may call CUDA and hold kernels, into the program NAME.
function(spoolgrad_add_cuda_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.cu")
  add_executable(${name})
  spoolgrad_add_cuda_sources(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
  spoolgrad_register_tests(${name})
endfunction()

if(SPOOLGRAD_CUDA)
  spoolgrad_add_cuda_tests(cuda_tests cuda test_support)
  if(SPOOLGRAD_CUDA_EMULATED)
    spoolgrad_add_cuda_tests(emulator_tests cuda/emulator/tests
      spoolgrad_warnings GTest::gmock_main)
    target_include_directories(emulator_tests PRIVATE "${PROJECT_SOURCE_DIR}")
    # Once more as on a CPU without protection keys.
    add_test(NAME emulator_tests_with_mprotect COMMAND emulator_tests --gtest_brief=1)
    set_tests_properties(emulator_tests_with_mprotect PROPERTIES
      ENVIRONMENT CUDA_EMULATOR_MPROTECT=1)
    # Without the cache, the emulator sees each tensor's own bounds, and what was never written.
    add_test(NAME table_with_exact_allocations
      COMMAND ops_tests --gtest_brief=1 --gtest_filter=*Table.ValuesAndGradients*:*Table.Strided*)
    set_tests_properties(table_with_exact_allocations PROPERTIES
      FAIL_REGULAR_EXPRESSION " 0 tests from "
      ENVIRONMENT "SPOOLGRAD_DEVICES=cuda;SPOOLGRAD_CUDA_CACHE=0;CUDA_EMULATOR_SEED=1")
    add_test(NAME cuda_tests_without_cache
      COMMAND cuda_tests --gtest_brief=1 --gtest_filter=GpuCopy.*:GpuMap.*:GpuMemory.*:Deferred*)
    set_tests_properties(cuda_tests_without_cache PROPERTIES ENVIRONMENT SPOOLGRAD_CUDA_CACHE=0)
    # A machine with no GPU, and one with no driver.
    foreach(devices IN ITEMS 0 none)
      set(name cuda_tests_with_devices_${devices})
      add_test(NAME ${name} COMMAND cuda_tests --gtest_filter=NoGpu.*)
      set_tests_properties(${name} PROPERTIES
        ENVIRONMENT CUDA_EMULATOR_DEVICES=${devices} PASS_REGULAR_EXPRESSION "PASSED  . 1 test")
    endforeach()
  endif()
endif()

# Programs that scripts build in their own ways. Nothing depends on this target: it gives
# clang-tidy and editors their compile flags.
file(GLOB script_sources CONFIGURE_DEPENDS consumer/*.cpp fuzz/*.cpp */tools/*.cpp)
add_library(script_programs OBJECT EXCLUDE_FROM_ALL ${script_sources})
target_link_libraries(script_programs PRIVATE test_settings example_common)

# For scripts/check-python.
add_executable(exchange EXCLUDE_FROM_ALL nn/tools/exchange.cpp)
target_link_libraries(exchange PRIVATE test_settings)
# For scripts/check-tensorboard.
add_executable(log_scalars EXCLUDE_FROM_ALL nn/tools/log_scalars.cpp)
target_link_libraries(log_scalars PRIVATE test_settings)
# For scripts/check-onnx and scripts/check-onnx-examples.
file(GLOB case_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  onnx/tools/*.cpp ops/table/*.cpp)
list(REMOVE_ITEM case_sources onnx/tools/export_checkpoint.cpp)
add_executable(export_cases EXCLUDE_FROM_ALL ${case_sources})
target_link_libraries(export_cases PRIVATE test_settings Eigen3::Eigen)
spoolgrad_join_by_folder(export_cases)
target_compile_options(export_cases PRIVATE
  -O0 -include "${CMAKE_CURRENT_SOURCE_DIR}/onnx/tools/kept_modules.h")
add_executable(export_checkpoint EXCLUDE_FROM_ALL onnx/tools/export_checkpoint.cpp)
target_link_libraries(export_checkpoint PRIVATE test_settings example_common)
