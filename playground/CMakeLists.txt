# The playground's C++. Any build tests it, and one for WebAssembly makes the page.

add_library(playground_core STATIC EXCLUDE_FROM_ALL
  src/functions.cpp src/interpreter.cpp src/requests.cpp src/tokens.cpp src/trainer.cpp)
target_include_directories(playground_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(playground_core PUBLIC
  spoolgrad::spoolgrad spoolgrad_warnings nlohmann_json::nlohmann_json)
# The time goes into the library, and this code's size into the page.
target_compile_options(playground_core PRIVATE "$<IF:$<BOOL:${EMSCRIPTEN}>,-Oz,-O0>")
spoolgrad_join_by_folder(playground_core)

if(NOT EMSCRIPTEN)
  return()
endif()

add_executable(playground_library EXCLUDE_FROM_ALL src/exported.cpp)
target_link_libraries(playground_library PRIVATE playground_core)
# With a bound on memory, what the checks of size miss is an error and not a frozen browser.
target_link_options(playground_library PRIVATE --no-entry -sMODULARIZE -sEXPORT_NAME=createLibrary
  -sENVIRONMENT=worker -sMAXIMUM_MEMORY=512MB -sEXPORTED_FUNCTIONS=_playground_answer,_malloc,_free
  -sEXPORTED_RUNTIME_METHODS=stringToNewUTF8,UTF8ToString)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_custom_target(playground
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/assemble.py"
    "$<TARGET_FILE:playground_library>" "${PROJECT_SOURCE_DIR}/build/playground"
  DEPENDS playground_library VERBATIM)
