# cmake -DPROGRAM=moons -P reports.cmake: the curve in the terminal, the event file and the picture.
file(REMOVE_RECURSE moons_reports)
file(MAKE_DIRECTORY moons_reports)
execute_process(COMMAND ${EMULATOR} "${PROGRAM}" --epochs 2 --log-dir runs/first
  WORKING_DIRECTORY moons_reports OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)

# The curve starts at the top left, and the accuracy comes last.
if(NOT output MATCHES "loss[^\n]*\n +0\\.[4-7][0-9]* \\|\\*.*step 1 +256\n.*\ntest accuracy: [01.0-9]+\n$")
  message(FATAL_ERROR "There is no curve of 256 steps above the last line:\n${output}")
endif()

file(GLOB events moons_reports/runs/first/events.out.tfevents.*)
file(READ "${events}" bytes HEX)
string(HEX loss tag)
string(REGEX MATCHALL "0a04${tag}15" points "${bytes}")
file(STRINGS moons_reports/moons.svg circles REGEX "^<circle ")
file(STRINGS moons_reports/moons.svg boundary REGEX "^<path fill='none'.* d='M[0-9]")
list(LENGTH points points)
list(LENGTH circles circles)
if(NOT points EQUAL 256 OR NOT circles EQUAL 1000 OR NOT boundary)
  message(FATAL_ERROR "${points} points logged, ${circles} drawn; the boundary: '${boundary}'")
endif()
