# cmake -DLAUNCH=LIST -DPROGRAM=data_parallel -P same_loss.cmake: the number of ranks must not
# matter. Batches of 129 split unevenly, and the last one has a single row.
foreach(ranks 1 2 3)
  execute_process(COMMAND ${LAUNCH} ${ranks} "${PROGRAM}" --batch-size 129 --epochs 2
    TIMEOUT 60 OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  # A guess has the loss 0.69.
  if(NOT output MATCHES "^ranks: ${ranks}\n.*\nfinal loss: 0\\.([0-4][0-9]+)\n$")
    message(FATAL_ERROR "With ${ranks} ranks, the output does not end with a low loss:\n${output}")
  endif()
  set(millionths_${ranks} "1${CMAKE_MATCH_1}")
  math(EXPR difference "${millionths_${ranks}} - ${millionths_1}")
  if(difference LESS -5 OR difference GREATER 5)
    message(FATAL_ERROR "${ranks} ranks miss the loss of one by ${difference} millionths")
  endif()
endforeach()
