# Defines libzip::zip, if libzip is installed. Its own CMake package is no use: on Debian and
# Ubuntu it stops with an error unless libzip's command-line tools are installed too.

if(NOT TARGET libzip::zip)
  find_path(SPOOLGRAD_LIBZIP_INCLUDE_DIR zipconf.h)
  find_library(SPOOLGRAD_LIBZIP_LIBRARY zip)
  mark_as_advanced(SPOOLGRAD_LIBZIP_INCLUDE_DIR SPOOLGRAD_LIBZIP_LIBRARY)
  if(SPOOLGRAD_LIBZIP_INCLUDE_DIR AND SPOOLGRAD_LIBZIP_LIBRARY)
    add_library(libzip::zip UNKNOWN IMPORTED)
    set_target_properties(libzip::zip PROPERTIES
      IMPORTED_LOCATION "${SPOOLGRAD_LIBZIP_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${SPOOLGRAD_LIBZIP_INCLUDE_DIR}")
  endif()
endif()
