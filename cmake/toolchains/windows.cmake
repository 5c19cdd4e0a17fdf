# Debian's MinGW-w64, with the iconv that scripts/check-all unpacks. Programs run under Wine.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

get_filename_component(iconv "${CMAKE_CURRENT_LIST_DIR}/../../build/unpacked/iconv/Library" ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH "${iconv}")
set(Iconv_LIBRARY "${iconv}/lib/iconv.lib" CACHE FILEPATH "")
set(Iconv_INCLUDE_DIR "${iconv}/include" CACHE PATH "")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
