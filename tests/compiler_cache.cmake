# Compiles the same source in two folders through LAUNCHER, as two checkouts would. Each object's
# debug information must name its own folder: debuggers and anomaly reports find sources by it.

foreach(checkout IN ITEMS first second)
  set(folder "${WORK}/${checkout}_checkout")
  file(WRITE "${folder}/same.cpp" "int answer() { return 42; }\n")
  execute_process(COMMAND ${LAUNCHER} "${COMPILER}" -g -c same.cpp -o same.o
    WORKING_DIRECTORY "${folder}" COMMAND_ERROR_IS_FATAL ANY)
  file(STRINGS "${folder}/same.o" named REGEX "(first|second)_checkout")
  if(NOT named MATCHES "${checkout}_checkout")
    message(FATAL_ERROR "the object of ${folder} has the debug information of '${named}'")
  endif()
endforeach()
