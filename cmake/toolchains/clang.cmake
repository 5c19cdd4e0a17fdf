# Debian's Clang 19, with the libc++ that scripts/check-all unpacks. Installing that one would
# remove any other version from the system.

get_filename_component(llvm
  "${CMAKE_CURRENT_LIST_DIR}/../../build/unpacked/libc++/usr/lib/llvm-19" ABSOLUTE)
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_FLAGS_INIT "-nostdinc++ -isystem \"${llvm}/include/c++/v1\"")
string(APPEND CMAKE_CXX_FLAGS_INIT " -include \"${CMAKE_CURRENT_LIST_DIR}/apple_integers.h\"")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-stdlib=libc++ \"-L${llvm}/lib\" \"-Wl,-rpath,${llvm}/lib\"")
endforeach()
