# What cpack makes: an archive, and on Debian and its kin a .deb.

if(SPOOLGRAD_ARCH STREQUAL "native")
  file(WRITE "${PROJECT_BINARY_DIR}/CPackConfig.cmake" [[
message(FATAL_ERROR "This build is for this machine's processor alone. To make packages, run "
  "cmake --workflow --preset package, or configure with -DSPOOLGRAD_ARCH=portable.")
]])
  return()
endif()

set(CPACK_GENERATOR TGZ)
if(WIN32)
  set(CPACK_GENERATOR ZIP)
endif()
set(CPACK_PACKAGE_CONTACT "The spoolgrad authors")
set(CPACK_PACKAGE_FILE_NAME
  "spoolgrad-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

if(EXISTS /etc/debian_version AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME libspoolgrad-dev)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its headers, and files for CMake and pkg-config.")
  if(BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  else()
    # The users of a static library link its dependencies themselves.
    set(targets spdlog::spdlog ZLIB::ZLIB)
    set(packages libspdlog-dev zlib1g-dev)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:12)")
    foreach(target package IN ZIP_LISTS targets packages)
      if(target IN_LIST spoolgrad_runtime_targets)
        string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${package}")
      endif()
    endforeach()
  endif()
endif()

include(CPack)
