# Most of a compiler's time goes into the headers that every file reads again. So a folder's files
# are compiled together, a few at a time, unless CMAKE_UNITY_BUILD is turned off. Names that are
# local to a file must therefore differ within a folder; across folders they need not.
#
# CMake's own unity builds cannot give a folder options of its own. Here, those of ops/src/shape are
# in the variable joined_options_of_ops_src_shape.

function(spoolgrad_join_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set(files_at_once 13)
  set(groups "")
  get_target_property(sources ${target} SOURCES)
  set_property(TARGET ${target} PROPERTY SOURCES "")
  foreach(source IN LISTS sources)
    get_source_file_property(stands_alone "${source}" SKIP_UNITY_BUILD_INCLUSION)
    if(stands_alone OR NOT source MATCHES "\\.cpp$")
      target_sources(${target} PRIVATE "${source}")
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH files_of_${folder} position)
    list(APPEND files_of_${folder} "${source}")
    math(EXPR part "${position} / ${files_at_once}")
    list(APPEND groups ${folder}_${part})
    set(folder_of_${folder}_${part} ${folder})
    string(APPEND text_of_${folder}_${part} "#include \"${source}\"\n")
  endforeach()

  list(REMOVE_DUPLICATES groups)
  foreach(group IN LISTS groups)
    set(joined "${CMAKE_CURRENT_BINARY_DIR}/joined/${group}.cpp")
    set(text "${text_of_${group}}")
    file(CONFIGURE OUTPUT "${joined}" CONTENT "@text@" @ONLY)
    target_sources(${target} PRIVATE "${joined}")
    set_source_files_properties("${joined}" PROPERTIES
      COMPILE_OPTIONS "${joined_options_of_${folder_of_${group}}}")
  endforeach()
  # The joined file names its parts by absolute paths, which would make each checkout's objects
  # differ. And GCC takes the parts for headers, where file-local types deserve a warning.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")
endfunction()
