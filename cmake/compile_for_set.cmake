# Runs the compiler command that follows "--", and gives the object's shared functions names of
# their own.
#
# The kernels of a set are in its namespace, but the inline functions that they use are not, such
# as those of std::vector. The linker keeps one copy of each, and if that were the one with AVX-512,
# an older processor would stop at it. So SET is added to the names of all code and constants that
# lack it. Variables and type information must exist once, and keep their names.

cmake_minimum_required(VERSION 3.25)

set(command "")
set(has_begun OFF)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(i RANGE ${last})
  string(REPLACE ";" "\\;" argument "${CMAKE_ARGV${i}}")
  if(has_begun)
    list(APPEND command "${argument}")
  elseif(argument STREQUAL "--")
    set(has_begun ON)
  endif()
  if(previous STREQUAL "-o")
    set(object "${argument}")
  endif()
  set(previous "${argument}")
endforeach()
execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)

# A line is: name | value | class | type | size | line | section
execute_process(COMMAND "${NM}" --defined-only --format=sysv "${object}"
  OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE " " "" table "${table}")
string(REPLACE "\n" ";" symbols "${table}")
# Without sections, as on Windows, the class tells code and constants. Class n names a group.
list(FILTER symbols INCLUDE REGEX
  "^[^|]+\\|[^|]*\\|([TRn]\\||[WVu]\\|.*\\|\\.(text|rodata|data\\.rel\\.ro))")
list(TRANSFORM symbols REPLACE "\\|.*" "")
list(FILTER symbols INCLUDE REGEX "_Z")
list(FILTER symbols EXCLUDE REGEX "${SET}|_ZT[IS]")
list(REMOVE_DUPLICATES symbols)
if(NOT symbols)
  return()
endif()

set(options "")
foreach(name IN LISTS symbols)
  string(APPEND options "--redefine-sym ${name}=${name}.${SET}\n")
  # GNU's linker for Windows tells copies by the names of their sections.
  if(object MATCHES "\\.obj$")
    foreach(kind IN ITEMS .text .text.unlikely .rdata .pdata .pdata.unlikely .xdata .xdata.unlikely)
      set(change "${kind}$${name}=${kind}$${name}.${SET}")
      string(APPEND options "--rename-section ${change} --redefine-sym ${change}\n")
    endforeach()
  endif()
endforeach()
file(WRITE "${object}.names" "${options}")
# The first object may be a link into a compiler cache, so it is not changed where it lies.
file(RENAME "${object}" "${object}.plain")
execute_process(COMMAND "${OBJCOPY}" "@${object}.names" "${object}.plain" "${object}"
  COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE "${object}.plain" "${object}.names")
