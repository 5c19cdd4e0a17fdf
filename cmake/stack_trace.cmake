# libbacktrace finds the file and line for errors. GCC brings a copy, which Clang can
# use too. Without it, an error is reported with all but its line.

option(SPOOLGRAD_STACK_TRACE "Give the file and line of an error, if libbacktrace is found" ON)
if(NOT SPOOLGRAD_STACK_TRACE)
  return()
endif()

find_library(SPOOLGRAD_BACKTRACE_LIBRARY backtrace HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
cmake_path(GET SPOOLGRAD_BACKTRACE_LIBRARY PARENT_PATH backtrace_dir)
# GCC keeps the header among its own, which no other compiler may see; so it is named in full.
find_file(SPOOLGRAD_BACKTRACE_HEADER backtrace.h HINTS "${backtrace_dir}/include")
mark_as_advanced(SPOOLGRAD_BACKTRACE_LIBRARY SPOOLGRAD_BACKTRACE_HEADER)

if(SPOOLGRAD_BACKTRACE_LIBRARY AND SPOOLGRAD_BACKTRACE_HEADER)
  # A plain name keeps this machine's paths out of the installed package.
  set(backtrace_library "${SPOOLGRAD_BACKTRACE_LIBRARY}")
  if(backtrace_dir IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(backtrace_library backtrace)
  endif()

  # Other libraries have this name, and a copy may not be fit to go into a shared library.
  include(CheckCXXSourceCompiles)
  block()
    set(CMAKE_REQUIRED_FLAGS -fPIC)
    set(CMAKE_REQUIRED_LINK_OPTIONS -shared)
    set(CMAKE_REQUIRED_LIBRARIES "${backtrace_library}")
    check_cxx_source_compiles("
      #include \"${SPOOLGRAD_BACKTRACE_HEADER}\"
      int main() { return backtrace_pcinfo(backtrace_create_state(0, 1, 0, 0), 0, 0, 0, 0); }"
      SPOOLGRAD_HAS_BACKTRACE)
  endblock()
endif()

if(NOT SPOOLGRAD_HAS_BACKTRACE)
  message(STATUS "spoolgrad: libbacktrace was not found; errors will have no file and line")
  return()
endif()
if(SPOOLGRAD_ARCH STREQUAL "portable" AND SPOOLGRAD_BACKTRACE_LIBRARY MATCHES "\\.a$")
  # Many a GCC has none, so a library that is handed on takes the objects with it.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/libbacktrace")
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "${CMAKE_AR}" xo "${SPOOLGRAD_BACKTRACE_LIBRARY}"
    WORKING_DIRECTORY "${folder}" COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB objects "${folder}/*.o")
  target_sources(spoolgrad_everyday PRIVATE ${objects})
  target_sources(spoolgrad PRIVATE ${objects})
else()
  target_link_libraries(spoolgrad_everyday PRIVATE "$<BUILD_INTERFACE:${backtrace_library}>")
  target_link_libraries(spoolgrad PRIVATE "$<BUILD_INTERFACE:${backtrace_library}>")
  list(APPEND spoolgrad_runtime_targets "${backtrace_library}")
endif()
set_property(SOURCE core/src/stack_trace.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  "SPOOLGRAD_BACKTRACE_HEADER=\"${SPOOLGRAD_BACKTRACE_HEADER}\"")
