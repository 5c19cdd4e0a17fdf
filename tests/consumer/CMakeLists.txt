# Somebody else's project, using spoolgrad in each of the supported ways. scripts/check-all runs it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(SPOOLGRAD_FOLDER)
  add_subdirectory("${SPOOLGRAD_FOLDER}" spoolgrad)
elseif(SPOOLGRAD_URL)
  include(FetchContent)
  FetchContent_Declare(spoolgrad GIT_REPOSITORY "${SPOOLGRAD_URL}" GIT_TAG "${SPOOLGRAD_TAG}")
  FetchContent_MakeAvailable(spoolgrad)
else()
  find_package(spoolgrad 0.1 REQUIRED)
endif()

foreach(target test_settings example_settings workloads)
  if(TARGET ${target})
    message(FATAL_ERROR "spoolgrad brought the target ${target}; it should bring the library alone")
  endif()
endforeach()

add_executable(with_own_names with_own_names.cpp)
target_link_libraries(with_own_names PRIVATE spoolgrad::spoolgrad)
target_compile_definitions(with_own_names PRIVATE EXPECT_NO_TORCH_HEADERS)

add_executable(with_torch_names with_torch_names.cpp)
target_link_libraries(with_torch_names PRIVATE spoolgrad::torch)

add_executable(shipped shipped.cpp)
target_link_libraries(shipped PRIVATE spoolgrad::spoolgrad)

enable_testing()
add_test(NAME shipped COMMAND shipped)
add_test(NAME with_own_names COMMAND with_own_names)
add_test(NAME with_torch_names COMMAND with_torch_names)
