# Installs the library with a CMake package and pkg-config files. The prefix can be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The opt-in headers get a folder of their own, to stay off the include path of other programs.
set(torch_include_dir "${CMAKE_INSTALL_INCLUDEDIR}/spoolgrad-torch")

install(TARGETS spoolgrad EXPORT spoolgrad INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS spoolgrad_torch EXPORT spoolgrad INCLUDES DESTINATION "${torch_include_dir}")
foreach(dir IN LISTS spoolgrad_include_dirs)
  install(DIRECTORY "${dir}/" TYPE INCLUDE)
endforeach()
install(DIRECTORY torch/include/ DESTINATION "${torch_include_dir}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/spoolgrad")

# The CMake package. A shared library has linked its dependencies already.
set(find_dependencies "")
if(NOT BUILD_SHARED_LIBS)
  target_link_libraries(spoolgrad PRIVATE "$<INSTALL_INTERFACE:${spoolgrad_runtime_targets}>")
  foreach(package IN LISTS spoolgrad_runtime_packages)
    string(APPEND find_dependencies "find_dependency(${package})\n")
  endforeach()
endif()
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/spoolgrad")
configure_file(cmake/spoolgrad-config.cmake.in package/spoolgrad-config.cmake @ONLY)
write_basic_package_version_file(package/spoolgrad-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT spoolgrad NAMESPACE spoolgrad:: FILE spoolgrad-targets.cmake
  DESTINATION "${package_dir}")
install(FILES
  "${PROJECT_BINARY_DIR}/package/spoolgrad-config.cmake"
  "${PROJECT_BINARY_DIR}/package/spoolgrad-config-version.cmake"
  DESTINATION "${package_dir}")

# Sets RESULT to the linker flags for ITEMS (targets, library files or flags) and all they link to.
function(spoolgrad_link_flags result items)
  set(flags "")
  foreach(item IN LISTS items)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(TARGET "${item}")
      get_target_property(imported "${item}" IMPORTED)
      get_target_property(type "${item}" TYPE)
      get_property(linked TARGET "${item}" PROPERTY INTERFACE_LINK_LIBRARIES)
      if(imported AND NOT type STREQUAL "INTERFACE_LIBRARY")
        get_target_property(file "${item}" LOCATION)
        list(PREPEND linked "${file}")
      endif()
      spoolgrad_link_flags(more "${linked}")
      list(APPEND flags ${more})
    elseif(item MATCHES "^(.+)/lib([^./]+)\\.[^/]+$")
      if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND flags "-L${CMAKE_MATCH_1}")
      endif()
      list(APPEND flags "-l${CMAKE_MATCH_2}")
    elseif(item MATCHES "^-" OR IS_ABSOLUTE "${item}")
      list(APPEND flags "${item}")
    elseif(item MATCHES "^[A-Za-z0-9_]+$")
      list(APPEND flags "-l${item}")
    endif()
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# The pkg-config files. A static library always needs its dependencies, with or without --static.
spoolgrad_link_flags(dependency_flags "${spoolgrad_runtime_targets}")
list(JOIN dependency_flags " " dependency_flags)
if(BUILD_SHARED_LIBS)
  set(pc_libs "")
  set(pc_private_libs "${dependency_flags}")
else()
  set(pc_libs "${dependency_flags}")
  set(pc_private_libs "")
endif()
list(JOIN spoolgrad_compile_options " " pc_compile_options)
list(JOIN spoolgrad_link_options " " pc_link_options)
list(JOIN spoolgrad_torch_options " " pc_torch_options)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}" OUTPUT_VARIABLE pc_lib_to_include)
foreach(name spoolgrad spoolgrad-torch)
  configure_file(cmake/${name}.pc.in package/${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/package/${name}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
