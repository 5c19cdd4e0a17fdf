# The optional component spoolgrad::distributed, with its example and its tests.

option(SPOOLGRAD_DISTRIBUTED "Build spoolgrad::distributed, if MPI is found"
  ${PROJECT_IS_TOP_LEVEL})
# A cross build would find this machine's MPI, unless it is told of another.
if(NOT SPOOLGRAD_DISTRIBUTED OR (CMAKE_CROSSCOMPILING AND NOT MPI_CXX_COMPILER))
  return()
endif()
find_package(MPI 3 QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "spoolgrad: without MPI, spoolgrad::distributed is left out")
  return()
endif()

# Always static, so that only the programs that link it need MPI.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(spoolgrad_distributed STATIC ${sources})
add_library(spoolgrad::distributed ALIAS spoolgrad_distributed)
target_include_directories(spoolgrad_distributed
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(spoolgrad_distributed
  PUBLIC spoolgrad
  PRIVATE MPI::MPI_CXX "$<BUILD_INTERFACE:spoolgrad_warnings>")
# MPI's old C++ classes are tied to one standard library, and we call only its C functions.
set(without_mpi_classes OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_definitions(spoolgrad_distributed PRIVATE ${without_mpi_classes})
get_target_property(visibility spoolgrad CXX_VISIBILITY_PRESET)
set_target_properties(spoolgrad_distributed PROPERTIES
  EXPORT_NAME distributed POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET ${visibility})

if(SPOOLGRAD_INSTALL)
  # After a build of the main library alone, that alone is installed.
  install(CODE [[
    if(NOT EXISTS "$<TARGET_FILE:spoolgrad_distributed>")
      return()
    endif()]])
  set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/spoolgrad")
  install(TARGETS spoolgrad_distributed EXPORT spoolgrad_distributed)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(EXPORT spoolgrad_distributed NAMESPACE spoolgrad::
    FILE spoolgrad-distributed-targets.cmake DESTINATION "${package_dir}")
  install(FILES spoolgrad-distributed.cmake DESTINATION "${package_dir}")
endif()

if(SPOOLGRAD_EXAMPLES)
  add_executable(data_parallel "${PROJECT_SOURCE_DIR}/examples/data_parallel.cpp")
  target_link_libraries(data_parallel PRIVATE example_common spoolgrad::distributed)
  set_target_properties(data_parallel PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
endif()
if(SPOOLGRAD_TESTS)
  add_subdirectory(../tests/distributed "${PROJECT_BINARY_DIR}/tests/distributed")
endif()
