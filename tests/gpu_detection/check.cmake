# cmake -DWORK=DIR -P check.cmake: with a mock of each machine, CMake must choose CUDA or the CPU,
# and say why. With -DBUILD=FOLDER, each broken one must also build the example moons there.
cmake_minimum_required(VERSION 3.25)

set(here "${CMAKE_CURRENT_LIST_DIR}")
set(ENV{PATH} "${here}/mocks:$ENV{PATH}")
set(ENV{MOCK_CALLS} "${WORK}/calls.txt")
find_program(make NAMES ninja make REQUIRED)
set(ENV{CMAKE_GENERATOR} "Unix Makefiles")
if(make MATCHES "ninja$")
  set(ENV{CMAKE_GENERATOR} Ninja)
endif()
foreach(variable CUDACXX CUDAARCHS CUDAFLAGS CUDAHOSTCXX CUDA_PATH)
  unset(ENV{${variable}})
endforeach()

# expect(ON|OFF|ERROR REGEX ...) configures this folder or the LIBRARY, afresh unless told AGAIN.
# The machine is a healthy one, but for ENV. CALLS must match the log of the mocks' calls.
function(expect wanted message)
  cmake_parse_arguments(PARSE_ARGV 2 arg "AGAIN;LIBRARY" CALLS "ENV;WITH")
  set(source_dir "${here}")
  set(binary_dir "${WORK}/build")
  if(arg_LIBRARY)
    set(source_dir "${here}/../..")
    set(binary_dir "${BUILD}")
  endif()
  if(NOT arg_AGAIN)
    file(REMOVE "${binary_dir}/CMakeCache.txt")
  endif()
  file(WRITE "$ENV{MOCK_CALLS}" "")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env "MOCK_GPUS=NVIDIA GeForce RTX 3060, 8.6"
    MOCK_RELEASE=13.0 ${arg_ENV}
    "${CMAKE_COMMAND}" -S "${source_dir}" -B "${binary_dir}" ${arg_WITH}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  set(found ERROR)
  if(status EQUAL 0)
    file(STRINGS "${binary_dir}/CMakeCache.txt" found REGEX "^SPOOLGRAD_CUDA:")
    string(REGEX REPLACE ".*=" "" found "${found}")
  endif()
  file(READ "$ENV{MOCK_CALLS}" calls)
  string(REGEX REPLACE "[ \n]+" " " unwrapped "${output}")
  if(NOT found STREQUAL wanted OR NOT unwrapped MATCHES "${message}"
      OR NOT "(${calls})" MATCHES "${arg_CALLS}")
    message(FATAL_ERROR "With ${ARGN}\nexpected ${wanted} and '${message}', but found ${found}:\n"
      "${output}\nThe calls were:\n${calls}")
  endif()
endfunction()

# A broken machine gets the CPU. If CUDA is asked for, the result is WHEN_ASKED. Both say why.
function(expect_broken when_asked reason)
  expect(${when_asked} "SPOOLGRAD_CUDA is on, but.* ${reason}" ENV ${ARGN} WITH -DSPOOLGRAD_CUDA=ON)
  expect(OFF "for the CPU alone: ${reason}" ENV ${ARGN})
  if(BUILD)
    message(STATUS "Building with ${ARGN}")
    expect(OFF "for the CPU alone: ${reason}" LIBRARY ENV ${ARGN}
      WITH -DSPOOLGRAD_TESTS=OFF -DSPOOLGRAD_DISTRIBUTED=OFF -DSPOOLGRAD_WERROR=ON)
    execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BUILD}" --target moons
      OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "${BUILD}/examples/moons" --quick
      OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
    if(NOT output MATCHES "test accuracy: (1|0\\.9[5-9])")
      message(FATAL_ERROR "moons did not learn:\n${output}")
    endif()
  endif()
endfunction()

set(gtx_1080 "NVIDIA GeForce GTX 1080, 6.1")
set(rtx_5090 "NVIDIA GeForce RTX 5090, 12.0")
set(old_driver "MOCK_RUN=driver 12.2: CUDA driver version is insufficient for CUDA runtime version")
set(no_calls "^\\(\\)$")

expect_broken(ON "the NVIDIA driver serves CUDA 12.2, and is older than the toolkit, 13.0"
  "${old_driver}")
expect_broken(ON "the NVIDIA GeForce GTX 1080 .sm_61. is older than sm_75"
  "MOCK_GPUS=${gtx_1080}" MOCK_RELEASE=12.0)
expect_broken(ON "nvcc 12.0 is too old for the NVIDIA GeForce RTX 5090"
  "MOCK_GPUS=${rtx_5090}" MOCK_RELEASE=12.0)
expect_broken(ON "the NVIDIA driver is older than CUDA 12"
  "MOCK_GPUS=Field \"compute_cap\" is not a valid field to query.")
expect_broken(ON "nvidia-smi shows no GPU: Failed to initialize NVML"
  "MOCK_GPUS=Failed to initialize NVML: Driver/library version mismatch")
expect_broken(ON "a small kernel does not run: out of memory"
  "MOCK_RUN=driver 12.2: out of memory" MOCK_RELEASE=12.6)
expect_broken(ERROR "nvcc 11.8 is too old" MOCK_RELEASE=11.8)
expect_broken(ERROR "[^ ]*/gone is no working nvcc" "CUDACXX=${WORK}/gone")
expect_broken(ERROR "the CUDA Toolkit lacks cuBLAS's headers"
  "MOCK_ERROR=gpu_probe.cu:3:10: fatal error: cublasLt.h: No such file or directory")
expect_broken(ERROR "nvcc 12.0 refuses the host compiler: .* later than 12" MOCK_RELEASE=12.0
  "MOCK_ERROR=host_config.h:132:2: error: #error -- unsupported GNU version! gcc versions later \
than 12 are not supported! The nvcc flag '-allow-unsupported-compiler' can be used")
expect_broken(ERROR "nvcc 13.0 cannot build a small kernel: cannot find -lcudart"
  "MOCK_ERROR=/usr/bin/ld: cannot find -lcudart" MOCK_FAILS_ON=cudart=shared)
expect_broken(ERROR "nvcc 12.0 cannot build a small kernel: .* 'compute_120'"
  CUDAARCHS=120 MOCK_RELEASE=12.0)
expect(OFF "this build uses libc" WITH -DCMAKE_CXX_FLAGS=-stdlib=libc++)

# Healthy machines.
expect(ON "architectures 86-real " CALLS "-gencode=arch=compute_86,code=sm_86 -std=c\\+\\+20")
expect(ON "architectures 120-real " ENV "MOCK_GPUS=${rtx_5090}")
expect(ON "left out: the NVIDIA GeForce GTX 1080 .* architectures 75-real.120-real "
  ENV "MOCK_GPUS=${gtx_1080}|Tesla T4, 7.5|Tesla T4, 7.5|${rtx_5090}")
expect(ON "architectures 80 " ENV CUDAARCHS=80 CALLS "code=compute_80")
expect(ON "sm_52 is left out.* architectures 86-real " WITH -DCMAKE_CUDA_ARCHITECTURES=52)
expect(ON "CUDA is on" ENV CUDAHOSTCXX=g++-12 CUDAFLAGS=-lineinfo CALLS "-lineinfo -ccbin=g")

# A folder keeps its choice and pays for it once, until it is told to look again.
expect(OFF "-USPOOLGRAD_CUDA" ENV "${old_driver}")
expect(OFF "" AGAIN CALLS "${no_calls}")
expect(ON "architectures 86-real " AGAIN WITH -USPOOLGRAD_CUDA)
expect(ON "architectures 86-real " AGAIN ENV "MOCK_GPUS=${rtx_5090}" CALLS "${no_calls}")
expect(ON "architectures 120-real " AGAIN ENV "MOCK_GPUS=${rtx_5090}"
  WITH -DCMAKE_CUDA_ARCHITECTURES=native)

# This machine's GPU says nothing of a cross build's. Without a driver, nvcc is not even called.
set(cross -DCMAKE_SYSTEM_NAME=Linux)
set(no_driver -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF
  "-DCMAKE_MAKE_PROGRAM=${make}")
expect(OFF "" WITH -DSPOOLGRAD_CUDA=OFF CALLS "${no_calls}")
expect(OFF "" WITH ${cross} CALLS "${no_calls}")
expect(ON "architectures 90 " WITH ${cross} -DSPOOLGRAD_CUDA=ON ENV "${old_driver}")
expect(OFF "" WITH ${no_driver} ENV CUDACXX=nvcc CALLS "${no_calls}")
expect(ERROR "there is no nvcc" WITH ${no_driver} -DSPOOLGRAD_CUDA=ON)
