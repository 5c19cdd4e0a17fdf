# cmake -DLAUNCH=LIST -DPROGRAM=count_threads -P shared_cores.cmake: ranks divide the processors,
# unless the user has chosen, and one warning says when binding wastes some.
unset(ENV{OMP_NUM_THREADS})

# The whole output must match the pattern.
function(expect pattern)
  execute_process(COMMAND ${LAUNCH} ${ARGN} TIMEOUT 60
    OUTPUT_VARIABLE output ERROR_VARIABLE errors COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "distributed::run[^\n]*" warnings "${errors}")
  if(NOT "${warnings}${output}" MATCHES "^${pattern}$")
    message(FATAL_ERROR "With ${ARGN}, expected '${pattern}':\n${errors}${output}")
  endif()
  set(processors ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

expect("[0-9]+ threads on ([0-9]+) processors\n" 1 "${PROGRAM}")
set(all ${processors})
find_program(taskset taskset)
if(all LESS 2 OR NOT taskset)
  message("Skipped: this needs two processors and taskset")
  return()
endif()
math(EXPR half "${all} / 2")
math(EXPR more "${all} + 1")
expect("${all} threads on ${all} processors\n" 1 "${PROGRAM}")
expect("(${half} threads on ${all} processors\n)+" 2 "${PROGRAM}")
expect("(${more} threads on ${all} processors\n)+" 2 "${PROGRAM}" ${more})
expect("distributed::run: MPI has granted only MPI_THREAD_SINGLE.*1 threads on ${all} processors\n"
  1 "${PROGRAM}" single)

file(STRINGS /proc/self/status allowed REGEX "^Cpus_allowed_list")
string(REGEX MATCH "[0-9]+" first "${allowed}")
set(bound "${taskset}" -c ${first} "${PROGRAM}")
expect("distributed::run: rank 0 is bound to 1 of the ${all} .*--bind-to none.*1 threads on 1 .*"
  1 ${bound})
set(ENV{OMP_NUM_THREADS} 1)
expect("1 threads on 1 processors\n" 1 ${bound})
set(ENV{OMP_NUM_THREADS} ${all})
expect("(${all} threads on ${all} processors\n)+" 2 "${PROGRAM}")
