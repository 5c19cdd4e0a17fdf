# The tape's files: what writing them does, and then what Graphviz and a browser make of them.

add_executable(page_tests write_test.cpp)
target_link_libraries(page_tests PRIVATE test_support)
add_executable(write_pages write_pages.cpp)
target_link_libraries(write_pages PRIVATE test_settings)
target_compile_options(page_tests PRIVATE -O0)
target_compile_options(write_pages PRIVATE -O0)
spoolgrad_register_tests(page_tests)

set(pages "${CMAKE_CURRENT_BINARY_DIR}/pages")
add_test(NAME write_pages COMMAND write_pages "${pages}")
set_tests_properties(write_pages PROPERTIES FIXTURES_SETUP pages)
if(TARGET demo_4)
  # The course's engine writes tape.html.
  file(MAKE_DIRECTORY "${pages}")
  add_test(NAME write_students_page COMMAND demo_4 WORKING_DIRECTORY "${pages}")
  set_tests_properties(write_students_page PROPERTIES FIXTURES_SETUP pages)
endif()

find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
find_program(SPOOLGRAD_CHROMIUM NAMES chromium google-chrome chromium-browser)
find_program(SPOOLGRAD_DOT dot)

# Runs NAME_test.py, which looks at the files with a program.
function(look_at_pages name title program)
  if(NOT Python3_FOUND OR NOT program)
    message(STATUS "spoolgrad: the test page_in_${name} needs ${title} and Python, and is left out")
    return()
  endif()
  add_test(NAME page_in_${name}
    COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
  set_tests_properties(page_in_${name} PROPERTIES
    FIXTURES_REQUIRED pages TIMEOUT 300 ENVIRONMENT "PAGES=${pages};PROGRAM=${program}")
endfunction()

look_at_pages(chromium Chromium "${SPOOLGRAD_CHROMIUM}")
look_at_pages(graphviz Graphviz "${SPOOLGRAD_DOT}")
