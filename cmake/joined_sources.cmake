# Most of a compiler's time goes into the headers that every file reads again. So a folder's files
# are compiled together, a few at a time, unless CMAKE_UNITY_BUILD is turned off. Names that are
# local to a file must therefore differ within a folder; across folders they need not.

function(spoolgrad_join_by_folder target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set(files_at_once 13)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH files_of_${folder} position)
    list(APPEND files_of_${folder} "${source}")
    math(EXPR part "${position} / ${files_at_once}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # The joined file names its parts by absolute paths, which would make each checkout's objects
  # differ. And GCC takes the parts for headers, where file-local types deserve a warning.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")
endfunction()
