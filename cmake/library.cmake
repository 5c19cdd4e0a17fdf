# The targets spoolgrad::spoolgrad and spoolgrad::torch.

set(spoolgrad_parts core autograd ops nn)

# The library is the everyday part and the folders named extra, which that part never calls. The
# first example links to the everyday part alone, so that a newcomer does not wait for the rest.
add_library(spoolgrad_everyday STATIC EXCLUDE_FROM_ALL)
add_library(spoolgrad $<TARGET_OBJECTS:spoolgrad_everyday>)
add_library(spoolgrad::spoolgrad ALIAS spoolgrad)
set(spoolgrad_libraries spoolgrad_everyday spoolgrad)

# Gives LIBRARY its sources. Where there are several instruction sets, each compiles the folders
# named cpu into objects of its own, which are listed in LIBRARY_kernels.
function(spoolgrad_add_sources library)
  set(sources ${ARGN})
  set(kernels ${ARGN})
  list(FILTER kernels INCLUDE REGEX "/ops/src/(extra/[a-z_]+/)?cpu/")
  foreach(set IN LISTS spoolgrad_sets)
    list(REMOVE_ITEM sources ${kernels})
    add_library(${library}_${set} OBJECT EXCLUDE_FROM_ALL ${kernels})
    list(APPEND spoolgrad_libraries ${library}_${set})
    list(APPEND ${library}_kernels "$<TARGET_OBJECTS:${library}_${set}>")
  endforeach()
  target_sources(${library} PRIVATE ${sources} ${${library}_kernels})
  return(PROPAGATE spoolgrad_libraries ${library}_kernels)
endfunction()

set(spoolgrad_include_dirs "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/eigen/include")
set(everyday_sources "")
set(extra_sources "")
foreach(part IN LISTS spoolgrad_parts)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${part}/src/*.cpp")
  list(APPEND everyday_sources ${sources})
  file(GLOB_RECURSE sources "${PROJECT_SOURCE_DIR}/${part}/src/extra/*.cpp")
  list(APPEND extra_sources ${sources})
  list(APPEND spoolgrad_include_dirs "${PROJECT_SOURCE_DIR}/${part}/include")
endforeach()
list(REMOVE_ITEM everyday_sources ${extra_sources})
spoolgrad_add_sources(spoolgrad_everyday ${everyday_sources})
spoolgrad_add_sources(spoolgrad ${extra_sources})
target_sources(spoolgrad PRIVATE ${spoolgrad_everyday_kernels})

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
set(joined_options_of_ops_src_extra_fft_cpu "$<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>")
# These have definitions of their own.
set_source_files_properties(core/src/build_info.cpp core/src/stack_trace.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Joined with their neighbours, these would link the readers of files into every program.
set_source_files_properties(
  nn/src/data/mnist_files.cpp nn/src/serialize/archive.cpp nn/src/serialize/foreign_optimizer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(nn/src/serialize/foreign_optimizer.cpp PROPERTIES
  COMPILE_OPTIONS "${joined_options_of_nn_src_serialize}")
# The macros of <windows.h> must reach no other file.
set_source_files_properties(core/src/per_thread_windows.cpp core/src/system_file_windows.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# stb lets signed integers overflow, and its macros must reach no other file.
set_source_files_properties(nn/src/extra/images/codec.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fwrapv)

foreach(library IN LISTS spoolgrad_libraries)
  spoolgrad_join_by_folder(${library})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${spoolgrad_include_dirs}>")
  target_compile_options(${library} PUBLIC ${spoolgrad_compile_options})
  target_link_libraries(${library} PRIVATE
    Threads::Threads "$<BUILD_INTERFACE:spoolgrad_internals;spoolgrad_warnings>")
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()
foreach(library IN ITEMS spoolgrad_everyday spoolgrad)
  target_link_options(${library} INTERFACE ${spoolgrad_link_options})
  target_link_libraries(${library} PRIVATE
    "$<BUILD_INTERFACE:Iconv::Iconv;nlohmann_json::nlohmann_json>"
    "$<BUILD_INTERFACE:spoolgrad_protozero;spoolgrad_stb>")
  foreach(set IN LISTS spoolgrad_sets)
    spoolgrad_compile_for_set(${library}_${set} ${set})
  endforeach()
endforeach()
set_target_properties(spoolgrad PROPERTIES
  VERSION "${PROJECT_VERSION}"
  SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")

# One file alone sees these, so a new version number recompiles nothing else.
set_property(SOURCE core/src/build_info.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  "SPOOLGRAD_VERSION=\"${PROJECT_VERSION}\"" "SPOOLGRAD_ARCH=\"${SPOOLGRAD_ARCH}\"")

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
set(spoolgrad_torch_options "")
if(WIN32)
  set(spoolgrad_torch_options -D_USE_MATH_DEFINES)  # libtorch programs expect M_PI
endif()
target_compile_options(spoolgrad_torch INTERFACE ${spoolgrad_torch_options})
target_include_directories(spoolgrad_torch INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/torch/include>")
