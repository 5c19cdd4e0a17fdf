# Answers find_package(Torch) with spoolgrad. To opt in, give CMake this folder in place of
# libtorch's, as CMAKE_PREFIX_PATH or as Torch_DIR.

include(CMakeFindDependencyMacro)
find_dependency(spoolgrad CONFIG NO_DEFAULT_PATH PATHS "${CMAKE_CURRENT_LIST_DIR}/../cmake/spoolgrad")

if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  # This also raises a target's CXX_STANDARD to 20, where the project asks for less.
  target_link_libraries(torch INTERFACE spoolgrad::torch)
endif()

set(TORCH_FOUND TRUE)
set(TORCH_LIBRARIES torch)
set(TORCH_CXX_FLAGS "")
set(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}")
get_target_property(TORCH_INCLUDE_DIRS spoolgrad::torch INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND TORCH_INCLUDE_DIRS "${TORCH_INCLUDE_DIRS}/..")
