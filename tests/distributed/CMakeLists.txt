# distributed/CMakeLists.txt adds this folder where there is an MPI.

add_executable(distributed_tests world_test.cpp)
add_executable(failing_rank failing_rank.cpp)
add_executable(count_threads count_threads.cpp)
target_include_directories(count_threads PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(distributed_tests PRIVATE test_support)
foreach(program distributed_tests failing_rank count_threads)
  target_link_libraries(${program} PRIVATE spoolgrad::distributed MPI::MPI_CXX spoolgrad_warnings)
  target_compile_definitions(${program} PRIVATE ${without_mpi_classes})
  target_compile_options(${program} PRIVATE -O0)
endforeach()

if(NOT MPIEXEC_EXECUTABLE)
  message(STATUS "spoolgrad: without mpiexec, spoolgrad::distributed is not tested")
  return()
endif()

# Settings of Open MPI. Another MPI ignores them.
set(mpi_environment
  # As root, and with fewer cores than ranks.
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMP_NUM_THREADS=1
  # On this machine alone: no ssh, no network card, no display, and shared memory that a container
  # allows.
  OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_osc=sm OMPI_MCA_btl=self,vader
  OMPI_MCA_oob_tcp_if_include=127.0.0.0/8 OMPI_MCA_btl_tcp_if_include=127.0.0.0/8
  HWLOC_COMPONENTS=-gl OMPI_MCA_btl_vader_single_copy_mechanism=none
  # Open MPI leaks. The tests count the library's own blocks.
  LSAN_OPTIONS=detect_leaks=0)
set(launch "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG})

# Runs SCRIPT.cmake of this folder. The further arguments define its variables.
function(add_job_test name script)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" "-DLAUNCH=${launch}" ${ARGN}
    -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake")
endfunction()

foreach(ranks 2 3)
  add_test(NAME distributed_on_${ranks}_ranks
    COMMAND ${launch} ${ranks} $<TARGET_FILE:distributed_tests> --gtest_brief=1)
endforeach()

function(test_failure way message)
  add_job_test(distributed_rank_${way} job_fails
    -DPROGRAM=$<TARGET_FILE:failing_rank> -DWAY=${way} "-DMESSAGE=${message}")
endfunction()
test_failure(throws "error on rank 1 of 3: the disk is full")
test_failure(throws_in_host "error on rank 1 of 3: the disk is full")
test_failure(returns "rank 0 has reached barrier, but rank 1 has reached the end")
test_failure(exits "[Ee]xit code: +3")
test_failure(is_killed "signal 9")
test_failure(runs_twice "MPI has been stopped")

add_job_test(distributed_shared_cores shared_cores -DPROGRAM=$<TARGET_FILE:count_threads>)
set_tests_properties(distributed_shared_cores PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped:")

if(TARGET data_parallel)
  add_job_test(example_data_parallel same_loss -DPROGRAM=$<TARGET_FILE:data_parallel>)
endif()
# A sanitized library would need the consumer to be sanitized too.
if(SPOOLGRAD_INSTALL AND CMAKE_BUILD_TYPE STREQUAL "Release")
  add_job_test(distributed_installed installed "-DBUILD=${PROJECT_BINARY_DIR}"
    "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DFLAGS=${CMAKE_CXX_FLAGS}")
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
# Two mpiruns that start together may both try to make Open MPI's folder in /tmp.
set_tests_properties(${tests} PROPERTIES RESOURCE_LOCK mpirun)
# These talk as separate machines would, but over the loopback interface.
set_tests_properties(distributed_on_2_ranks PROPERTIES
  ENVIRONMENT_MODIFICATION OMPI_MCA_btl=set:self,tcp)
