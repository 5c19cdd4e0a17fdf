# Arguments that a module does not take must give one short error, which says what to write.

file(WRITE wrong_constructor.cpp
  "#include <spoolgrad/spoolgrad.h>\nspoolgrad::nn::Conv2d layer(1, 8, 3, 1, 1);\n")
list(TRANSFORM FOLDERS PREPEND -I)
execute_process(COMMAND "${COMPILER}" -std=c++20 -fsyntax-only ${FOLDERS} wrong_constructor.cpp
  ERROR_VARIABLE said)
string(REGEX MATCHALL "error: " errors "${said}")
string(REGEX MATCHALL "\n" lines "${said}")
list(LENGTH errors error_count)
list(LENGTH lines line_count)
if(NOT error_count EQUAL 1 OR line_count GREATER 20 OR NOT said MATCHES "Conv2dOptions")
  message(FATAL_ERROR "The compiler said:\n${said}")
endif()
