# N_TOPIC.cpp is the program lesson_N. The tests of the docs compare its output with its page.
# The exercises are the student's to change, so nothing here builds them: scripts/course does.
file(GLOB lessons CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" [0-9]*.cpp)
foreach(source IN LISTS lessons)
  string(REGEX MATCH "^[0-9]+" number "${source}")
  add_executable(lesson_${number} ${source})
  target_link_libraries(lesson_${number} PRIVATE spoolgrad::spoolgrad spoolgrad_warnings)
  target_compile_options(lesson_${number} PRIVATE -O0)
endforeach()
