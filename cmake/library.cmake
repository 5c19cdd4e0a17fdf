# The targets spoolgrad::spoolgrad and spoolgrad::torch.

set(spoolgrad_parts core autograd ops nn)

# The library is the everyday part and the folders named extra, which that part never calls. The
# first example links to the everyday part alone, so that a newcomer does not wait for the rest.
add_library(spoolgrad_everyday STATIC EXCLUDE_FROM_ALL)
add_library(spoolgrad $<TARGET_OBJECTS:spoolgrad_everyday>)
add_library(spoolgrad::spoolgrad ALIAS spoolgrad)
set(spoolgrad_libraries spoolgrad_everyday spoolgrad)

set(spoolgrad_include_dirs "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/eigen/include")
foreach(part IN LISTS spoolgrad_parts)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${part}/src/*.cpp")
  file(GLOB_RECURSE extra_sources "${PROJECT_SOURCE_DIR}/${part}/src/extra/*.cpp")
  list(REMOVE_ITEM sources ${extra_sources})
  target_sources(spoolgrad_everyday PRIVATE ${sources})
  target_sources(spoolgrad PRIVATE ${extra_sources})
  list(APPEND spoolgrad_include_dirs "${PROJECT_SOURCE_DIR}/${part}/include")
endforeach()

# GCC limits how much a large file may grow by inlining, and a joined one reaches that limit before
# its smallest functions are inlined. That would cost a small operation a tenth of its time.
foreach(folder IN ITEMS core_src autograd_src_engine ops_src_elementwise ops_src_linalg)
  set(joined_options_of_${folder} "$<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>")
endforeach()
# These are in no training loop, and compile much sooner without the last optimisations.
foreach(folder IN ITEMS autograd_src_inspect autograd_src_inspect_page nn_src_serialize)
  set(joined_options_of_${folder} "$<$<CONFIG:Release>:-O1>")
endforeach()
# Nor do operations that only call others gain from them.
foreach(folder IN ITEMS aliases arrange layers spatial statistics storage)
  set(joined_options_of_ops_src_extra_${folder} "$<$<CONFIG:Release>:-O1>")
endforeach()
foreach(folder IN ITEMS distributions image_data layers onnx onnx_lower sequences spatial
    tensor_files training)
  set(joined_options_of_nn_src_extra_${folder} "$<$<CONFIG:Release>:-O1>")
endforeach()
# A transform has no use for the infinities that a complex product otherwise checks for.
set(joined_options_of_ops_src_extra_fft "$<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>")
# The first two have definitions of their own. Optimizers refer to the third, and with its
# neighbours it would link the file formats and their libraries into every program.
set_source_files_properties(
  core/src/build_info.cpp autograd/src/inspect/stack_trace.cpp nn/src/serialize/archive.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# stb lets signed integers overflow, and its macros must reach no other file.
set_source_files_properties(nn/src/extra/images/codec.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fwrapv)

foreach(library IN LISTS spoolgrad_libraries)
  spoolgrad_join_by_folder(${library})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${spoolgrad_include_dirs}>")
  target_link_libraries(${library} PRIVATE
    Threads::Threads "$<BUILD_INTERFACE:spoolgrad_internals;spoolgrad_warnings>"
    "$<BUILD_INTERFACE:spoolgrad_zip;Iconv::Iconv;nlohmann_json::nlohmann_json>"
    "$<BUILD_INTERFACE:spoolgrad_protozero;spoolgrad_stb>")
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()
set_target_properties(spoolgrad PROPERTIES
  VERSION "${PROJECT_VERSION}"
  SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")

# One file alone sees these, so a new version number recompiles nothing else.
set_property(SOURCE core/src/build_info.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  "SPOOLGRAD_VERSION=\"${PROJECT_VERSION}\"" "SPOOLGRAD_ARCH=\"${SPOOLGRAD_ARCH}\"")

# No code calls the check of the processor, so the linker must be told to take it from an archive.
if(APPLE)
  set(processor_check -Wl,-u,_spoolgrad_check_processor)
else()
  set(processor_check -Wl,-u,spoolgrad_check_processor)
endif()
target_link_options(spoolgrad_everyday INTERFACE ${processor_check})
set(spoolgrad_link_options "")
if(NOT BUILD_SHARED_LIBS)
  set(spoolgrad_link_options ${processor_check})
  target_link_options(spoolgrad INTERFACE ${spoolgrad_link_options})
endif()

# The headers carry no export macros. A static library hides every symbol; a shared one leaves the
# choice to the linker, which keeps the namespace spoolgrad.
if(BUILD_SHARED_LIBS)
  include(CheckCXXCompilerFlag)
  include(CheckLinkerFlag)
  set_target_properties(${spoolgrad_libraries} PROPERTIES CXX_VISIBILITY_PRESET default)
  check_cxx_compiler_flag(-fno-semantic-interposition SPOOLGRAD_HAS_NO_INTERPOSITION)
  if(SPOOLGRAD_HAS_NO_INTERPOSITION)
    set_property(TARGET ${spoolgrad_libraries} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")
  endif()
  set(exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")
  check_linker_flag(CXX "LINKER:--version-script=${exports}" SPOOLGRAD_HAS_VERSION_SCRIPT)
  if(SPOOLGRAD_HAS_VERSION_SCRIPT)
    target_link_options(spoolgrad PRIVATE "LINKER:--version-script=${exports}")
    set_property(TARGET spoolgrad APPEND PROPERTY LINK_DEPENDS "${exports}")
  endif()
else()
  set_target_properties(${spoolgrad_libraries} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endif()

# <torch/torch.h> is on the include path only of programs that ask for this target.
add_library(spoolgrad_torch INTERFACE)
add_library(spoolgrad::torch ALIAS spoolgrad_torch)
set_target_properties(spoolgrad_torch PROPERTIES EXPORT_NAME torch)
target_link_libraries(spoolgrad_torch INTERFACE spoolgrad)
target_include_directories(spoolgrad_torch INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/torch/include>")
