# cmake -DBUILD=FOLDER -DGENERATOR=NAME -DCOMPILER=PATH -DFLAGS=TEXT -DLAUNCH=LIST -P installed.cmake:
# installs that build, and uses it from consumer.
set(scratch "${CMAKE_CURRENT_BINARY_DIR}/installed")
file(REMOVE_RECURSE "${scratch}")

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_VARIABLE output
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN}: ${status}\n${output}")
  endif()
endfunction()

# This holds back even the folders that the build names by absolute paths.
set(ENV{DESTDIR} "${scratch}")
run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix /prefix)
run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}/consumer" -B "${scratch}/build"
  -G "${GENERATOR}" "-DCMAKE_PREFIX_PATH=${scratch}/prefix" "-DCMAKE_CXX_COMPILER=${COMPILER}"
  "-DCMAKE_CXX_FLAGS=${FLAGS}")
run("${CMAKE_COMMAND}" --build "${scratch}/build")
run(${LAUNCH} 2 "${scratch}/build/count_ranks")
file(REMOVE_RECURSE "${scratch}")
