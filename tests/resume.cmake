# cmake -DPROGRAM=EXAMPLE [-DARGUMENTS=LIST] -P resume.cmake: a run that is stopped and resumed must
# end with the same checkpoint, byte for byte, as one that is not. A new run must not overwrite it.
cmake_path(GET PROGRAM STEM name)
set(unbroken "${name}_unbroken.safetensors")
set(resumed "${name}_resumed.safetensors")
file(REMOVE "${unbroken}" "${resumed}")

function(run_example checkpoint)
  execute_process(COMMAND ${EMULATOR} "${PROGRAM}" ${ARGUMENTS}
    --quick --epochs 2 --checkpoint "${checkpoint}" ${ARGN}
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 "${checkpoint}" digest)
  set(output "${output}" PARENT_SCOPE)
  set(digest "${digest}" PARENT_SCOPE)
endfunction()

run_example("${unbroken}")
set(expected "${digest}")

run_example("${resumed}" --stop-after 1)
if(digest STREQUAL expected OR output MATCHES "epoch 2/2")
  message(FATAL_ERROR "--stop-after did not stop the run:\n${output}")
endif()

run_example("${resumed}" --resume)
if(output MATCHES "epoch 1/2" OR NOT output MATCHES "epoch 2/2")
  message(FATAL_ERROR "--resume did not start at the second epoch:\n${output}")
endif()
if(NOT digest STREQUAL expected)
  message(FATAL_ERROR "${resumed} differs from ${unbroken}")
endif()

execute_process(COMMAND ${EMULATOR} "${PROGRAM}" ${ARGUMENTS} --quick --checkpoint "${resumed}"
  RESULT_VARIABLE status ERROR_VARIABLE error OUTPUT_QUIET)
file(SHA256 "${resumed}" digest)
if(status EQUAL 0 OR NOT error MATCHES "add --resume" OR NOT digest STREQUAL expected)
  message(FATAL_ERROR "a run without --resume did not leave ${resumed} alone:\n${error}")
endif()
