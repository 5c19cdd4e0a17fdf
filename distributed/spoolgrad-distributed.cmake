# Read by find_package(spoolgrad COMPONENTS distributed). Defines spoolgrad::distributed.

find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  include("${CMAKE_CURRENT_LIST_DIR}/spoolgrad-distributed-targets.cmake")
else()
  set(_spoolgrad_lack "it needs MPI, which was not found")
endif()
