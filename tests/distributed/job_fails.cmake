# cmake -DLAUNCH=LIST -DPROGRAM=failing_rank -DWAY=NAME -DMESSAGE=REGEX -P job_fails.cmake: the job
# must fail, soon, and say why.
execute_process(COMMAND ${LAUNCH} 3 "${PROGRAM}" ${WAY} TIMEOUT 60
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT status MATCHES "^[1-9][0-9]*$" OR NOT output MATCHES "${MESSAGE}")
  message(FATAL_ERROR "Expected a failure with '${MESSAGE}'; the status is ${status}:\n${output}")
endif()
