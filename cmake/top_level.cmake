# Choices that are ours only when spoolgrad is not part of another project.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# With paths made relative, every checkout on a machine shares the cached objects, apart from those
# with debug information, which names its own checkout.
find_program(SPOOLGRAD_CCACHE ccache)
if(SPOOLGRAD_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_HASHDIR=1
    "${SPOOLGRAD_CCACHE}")
endif()
