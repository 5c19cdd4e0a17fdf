cmake_minimum_required(VERSION 3.25)
project(distributed_consumer LANGUAGES CXX)

find_package(spoolgrad REQUIRED)
if(TARGET MPI::MPI_CXX)
  message(FATAL_ERROR "spoolgrad looked for MPI, although nobody asked for the component")
endif()

find_package(spoolgrad REQUIRED COMPONENTS distributed)
add_executable(count_ranks count_ranks.cpp)
target_link_libraries(count_ranks PRIVATE spoolgrad::distributed)
