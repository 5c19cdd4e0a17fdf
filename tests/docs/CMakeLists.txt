# One test for each Markdown page. README.md in this folder says what they check.
if(NOT UNIX OR EMSCRIPTEN)
  return()  # the checker runs programs through a POSIX shell
endif()

add_executable(check_page check_page.cpp page.cpp)
target_compile_features(check_page PRIVATE cxx_std_20)
target_compile_options(check_page PRIVATE -O0)
target_link_libraries(check_page PRIVATE spoolgrad_warnings)

# Makes a target of each whole program on PAGE, and lists those in `programs`. C++ is full of
# semicolons, so the text must never be taken for a list.
function(spoolgrad_add_programs_of page name)
  set(programs "")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${page}")
  file(READ "${PROJECT_SOURCE_DIR}/${page}" text)
  set(rest "${text}")
  while(rest MATCHES "\n```cpp(\n.*)")
    set(rest "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "\n```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    if(NOT code MATCHES "int main\\(")
      continue()
    endif()
    list(LENGTH programs earlier)
    set(program ${name}_program_${earlier})
    list(APPEND programs ${program})

    # A compiler's complaint points at the page.
    string(FIND "${text}" "${rest}" start)
    string(SUBSTRING "${text}" 0 ${start} before)
    string(REGEX REPLACE "[^\n]" "" before "${before}")
    string(LENGTH "${before}" line)
    math(EXPR line "${line} + 2")
    file(CONFIGURE OUTPUT ${program}.cpp CONTENT "#line @line@ \"@page@\"@code@\n" @ONLY)
    add_executable(${program} "${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp")
    target_compile_options(${program} PRIVATE -O0)
    target_link_libraries(${program} PRIVATE spoolgrad::torch spoolgrad_warnings)
  endwhile()
  set(programs "${programs}" PARENT_SCOPE)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/*.md")
foreach(folder IN ITEMS ${spoolgrad_parts} benchmarks cuda distributed docs examples tests torch)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
    "${PROJECT_SOURCE_DIR}/${folder}/*.md")
  list(APPEND pages ${found})
endforeach()

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
foreach(page IN LISTS pages)
  string(REGEX REPLACE "^docs/|\\.md$" "" name "${page}")
  string(MAKE_C_IDENTIFIER "docs_${name}" name)
  spoolgrad_add_programs_of("${page}" ${name})
  if(page MATCHES "^docs/course/([0-9]+)_")
    if(NOT SPOOLGRAD_EXAMPLES)
      continue()
    endif()
    list(APPEND programs lesson_${CMAKE_MATCH_1})
  elseif(page MATCHES "^docs/course/engine/([1-6])_")
    if(NOT TARGET demo_${CMAKE_MATCH_1})
      continue()  # in a student's copy, the engine is still to be written
    endif()
    list(APPEND programs demo_${CMAKE_MATCH_1})
  endif()
  list(TRANSFORM programs REPLACE ".+" "${emulator} \"$<TARGET_FILE:\\0>\"")
  add_test(NAME ${name} COMMAND check_page "${PROJECT_SOURCE_DIR}/${page}" ${programs})
endforeach()

# The pages in drifted/ have one fault of each kind, and those alone must be found.
string(CONCAT faults
  "md:7: the link gone.md leads to no file.*md:7: the link gone.png leads to no file.*"
  "md:8: the link output.md#gone leads to no heading.*md:12: an excerpt needs a link.*"
  "md:24: page.h does not have the lines that begin: struct Line {.*"
  "md:29: page.h does not have the lines that begin: struct Line {.*faults: 6\n")
set_tests_properties(docs_tests_docs_drifted_references PROPERTIES
  PASS_REGULAR_EXPRESSION "${faults}")
set_tests_properties(docs_tests_docs_drifted_output PROPERTIES PASS_REGULAR_EXPRESSION
  "md:1: this failed.*md:16: the output differs\n  shown:   3\n  printed: 2\n.*faults: 2\n")

add_test(NAME docs_output_that_is_not_shown
  COMMAND check_page "${CMAKE_CURRENT_SOURCE_DIR}/README.md" "echo surplus")
set_tests_properties(docs_output_that_is_not_shown PROPERTIES WILL_FAIL ON)
