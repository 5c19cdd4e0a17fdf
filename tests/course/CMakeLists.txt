# What needs the course's solutions. A student's copy has neither those nor this folder.

set(engine "${PROJECT_SOURCE_DIR}/examples/build_your_own")
set(lessons "${PROJECT_SOURCE_DIR}/examples/lessons")

# All the checks of a track in one program, so that the solutions are tried on every system.
foreach(track IN ITEMS engine lessons)
  file(GLOB sources CONFIGURE_DEPENDS "${${track}}/checks/*.cpp" "${${track}}/solutions/*.cpp")
  add_executable(solved_${track} ${sources} "${PROJECT_SOURCE_DIR}/examples/grader/main.cpp")
  target_include_directories(solved_${track} PRIVATE "${${track}}")
  target_link_libraries(solved_${track} PRIVATE spoolgrad::spoolgrad spoolgrad_warnings)
  target_compile_options(solved_${track} PRIVATE -O0)
  spoolgrad_join_by_folder(solved_${track})
  add_test(NAME course_solved_${track} COMMAND solved_${track})
endforeach()

# The tests of the docs compare what the first six print with their pages. The rest print timings.
file(GLOB demos CONFIGURE_DEPENDS RELATIVE "${engine}/demos" "${engine}/demos/*.cpp")
foreach(source IN LISTS demos)
  string(REGEX MATCH "^[0-9]+" number "${source}")
  if(number GREATER 6 OR NOT UNIX OR EMSCRIPTEN)
    list(APPEND linted "${engine}/demos/${source}")
    continue()
  endif()
  add_executable(demo_${number} "${engine}/demos/${source}")
  target_compile_features(demo_${number} PRIVATE cxx_std_20)
  target_link_libraries(demo_${number} PRIVATE spoolgrad_warnings)
  target_compile_options(demo_${number} PRIVATE -O0)
  target_compile_definitions(demo_${number} PRIVATE
    "TAPE_PAGE_FOLDER=\"${PROJECT_SOURCE_DIR}/autograd/src/inspect/page\"")
endforeach()

# Nothing depends on this target: it gives clang-tidy and editors their compile flags.
file(GLOB starters CONFIGURE_DEPENDS "${lessons}/exercises/*.cpp")
add_library(course_sources OBJECT EXCLUDE_FROM_ALL ${linted} ${starters})
target_include_directories(course_sources PRIVATE "${lessons}")
target_compile_definitions(course_sources PRIVATE WITH_SPOOLGRAD)
target_link_libraries(course_sources PRIVATE spoolgrad::spoolgrad spoolgrad_warnings)

# The tool compiles for itself, so one kind of build is enough.
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
find_program(SPOOLGRAD_PKG_CONFIG pkg-config)
if(Python3_FOUND AND SPOOLGRAD_PKG_CONFIG AND SPOOLGRAD_INSTALL AND UNIX AND NOT CMAKE_CROSSCOMPILING
    AND NOT SPOOLGRAD_CUDA_EMULATED AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CMAKE_CXX_FLAGS)
  set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
  add_test(NAME course_library
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
  add_test(NAME course_tool COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/course_test.py"
    Tool)
  set_tests_properties(course_library PROPERTIES FIXTURES_SETUP course_library)
  set_tests_properties(course_tool PROPERTIES FIXTURES_REQUIRED course_library PROCESSORS 2
    TIMEOUT 1200 ENVIRONMENT "SPOOLGRAD_PREFIX=${prefix};CXX=${CMAKE_CXX_COMPILER}")
endif()
