# Each library comes from the enclosing project, else from the system, else from a pinned download.
# Either way it ends up under its usual target name.

include(FetchContent)

# What the users of an installed static library must find and link too: find_package arguments
# and target names. Downloaded libraries are compiled into ours, so they are not listed.
set(spoolgrad_runtime_packages "")
set(spoolgrad_runtime_targets "")
macro(spoolgrad_needs_at_runtime package target)
  list(APPEND spoolgrad_runtime_packages "${package}")
  list(APPEND spoolgrad_runtime_targets "${target}")
endmacro()

# Downloads an archive into NAME_SOURCE_DIR. Further arguments go to FetchContent_Declare.
macro(spoolgrad_fetch name url sha256)
  message(STATUS "spoolgrad: ${name} is not installed; fetching ${url}")
  FetchContent_Declare(${name} URL "${url}" URL_HASH "SHA256=${sha256}" SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()

# Takes a library's headers and leaves its own build alone. An imported target is visible only
# in our folders, so it cannot clash with one that the enclosing project makes later.
macro(spoolgrad_fetch_headers name target include_dir url sha256)
  spoolgrad_fetch(${name} "${url}" ${sha256} SOURCE_SUBDIR no-such-folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${${name}_SOURCE_DIR}/${include_dir}")
endmacro()

# The same for a library that has no CMake package, unless the system has its `header`.
macro(spoolgrad_find_headers name target header include_dir url sha256)
  find_path(SPOOLGRAD_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name})
  if(SPOOLGRAD_${name}_INCLUDE_DIR AND NOT CMAKE_DISABLE_FIND_PACKAGE_${name})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${SPOOLGRAD_${name}_INCLUDE_DIR}")
  else()
    spoolgrad_fetch_headers(${name} ${target} ${include_dir} "${url}" ${sha256})
  endif()
endmacro()

find_package(Threads REQUIRED)
spoolgrad_needs_at_runtime(Threads Threads::Threads)

# Eigen's package accepts no version range that spans major versions. Emscripten needs Eigen 5.
set(eigen_versions 3.4 5)
if(EMSCRIPTEN)
  set(eigen_versions 5)
endif()
foreach(version IN LISTS eigen_versions)
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 ${version} QUIET CONFIG)
  endif()
endforeach()
if(NOT TARGET Eigen3::Eigen AND EMSCRIPTEN)
  spoolgrad_fetch_headers(eigen Eigen3::Eigen .
    https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
    e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec)
elseif(NOT TARGET Eigen3::Eigen)
  spoolgrad_fetch_headers(eigen Eigen3::Eigen .
    https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
    8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72)
endif()

if(NOT TARGET spdlog::spdlog)
  find_package(spdlog 1.10 QUIET CONFIG)
endif()
set(spdlog_is_compiled ON)
if(NOT TARGET spdlog::spdlog)
  set(spdlog_is_compiled OFF)
  spoolgrad_fetch_headers(spdlog spdlog::spdlog include
    https://github.com/gabime/spdlog/archive/refs/tags/v1.15.3.tar.gz
    15a04e69c222eb6c01094b5c7ff8a249b36bb22788d72519646fb85feb267e67)
  target_compile_definitions(spdlog::spdlog INTERFACE FMT_HEADER_ONLY=)
endif()
add_library(spoolgrad_spdlog INTERFACE)
if(SPOOLGRAD_ARCH STREQUAL "portable" OR EMSCRIPTEN)
  # Only the headers of its fmt, under a name that cannot meet a program's own copy.
  target_include_directories(spoolgrad_spdlog SYSTEM INTERFACE
    "$<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>")
  target_compile_definitions(spoolgrad_spdlog INTERFACE FMT_HEADER_ONLY= fmt=spoolgrad_fmt
    "$<FILTER:$<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_COMPILE_DEFINITIONS>,INCLUDE,^SPDLOG_FMT>")
else()
  target_link_libraries(spoolgrad_spdlog INTERFACE spdlog::spdlog)
  target_compile_definitions(spoolgrad_spdlog INTERFACE SPOOLGRAD_SHARES_SPDLOG)
  if(spdlog_is_compiled)
    spoolgrad_needs_at_runtime("spdlog CONFIG" spdlog::spdlog)
  endif()
endif()

if(NOT TARGET ZLIB::ZLIB)
  find_package(ZLIB QUIET)
endif()
if(TARGET ZLIB::ZLIB)
  spoolgrad_needs_at_runtime(ZLIB ZLIB::ZLIB)
else()
  spoolgrad_fetch_headers(zlib ZLIB::ZLIB .
    https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)
  enable_language(C)
  file(GLOB zlib_sources "${zlib_SOURCE_DIR}/*.c")
  add_library(spoolgrad_zlib OBJECT ${zlib_sources})
  set_target_properties(spoolgrad_zlib PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
  target_compile_options(spoolgrad_zlib PRIVATE -w)
  # Z_PREFIX renames the functions, so that they cannot clash with a user's zlib.
  target_compile_definitions(spoolgrad_zlib PRIVATE Z_PREFIX HAVE_UNISTD_H)
  target_compile_definitions(ZLIB::ZLIB INTERFACE Z_PREFIX HAVE_UNISTD_H)
  target_sources(ZLIB::ZLIB INTERFACE "$<TARGET_OBJECTS:spoolgrad_zlib>")
endif()

# Every system has iconv: in its C library, or beside it as on macOS and with MinGW-w64.
find_package(Iconv REQUIRED)
if(NOT Iconv_IS_BUILT_IN)
  spoolgrad_needs_at_runtime(Iconv Iconv::Iconv)
endif()

if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.10 QUIET CONFIG)
endif()
if(NOT TARGET nlohmann_json::nlohmann_json)
  spoolgrad_fetch_headers(json nlohmann_json::nlohmann_json include
    https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
    d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
endif()

spoolgrad_find_headers(protozero spoolgrad_protozero protozero/pbf_writer.hpp include
  https://github.com/mapbox/protozero/archive/refs/tags/v1.7.1.tar.gz
  27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99)

spoolgrad_find_headers(stb spoolgrad_stb stb_image.h .
  https://github.com/nothings/stb/archive/f75e8d1cad7d90d72ef7a4661f1b994ef78b4e31.tar.gz
  bc6ccf08bec08fea8ef423c7117dca06d2f62d2b27c5485f6865584b533fa7fa)

if(SPOOLGRAD_TESTS AND NOT TARGET GTest::gmock)
  find_package(GTest 1.11 QUIET CONFIG)
  if(NOT TARGET GTest::gmock)
    set(INSTALL_GTEST OFF)
    spoolgrad_fetch(googletest
      https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
      7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926)
  endif()
endif()

if(SPOOLGRAD_EXAMPLES AND NOT TARGET CLI11::CLI11)
  find_package(CLI11 2.1 QUIET CONFIG)
  if(NOT TARGET CLI11::CLI11)
    spoolgrad_fetch_headers(cli11 CLI11::CLI11 include
      https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
      f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
  endif()
endif()
