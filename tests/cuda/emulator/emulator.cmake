# The target cuda_emulator: stand-ins for the CUDA runtime and cuBLAS. It needs Linux.

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)

file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/src/*.cpp")
add_library(cuda_emulator STATIC ${sources})
target_compile_features(cuda_emulator PUBLIC cxx_std_20)
target_include_directories(cuda_emulator
  PUBLIC "${CMAKE_CURRENT_LIST_DIR}/include" PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(cuda_emulator
  PRIVATE Boost::context Eigen3::Eigen Threads::Threads spoolgrad_warnings)

# For .cu files. Like nvcc, they include the runtime's header unasked. The two sanitizers trap
# where a GPU would fault or read a neighbouring array. -Og compiles the many kernels soonest.
set(spoolgrad_emulated_kernel_flags
  -include cuda_runtime.h -Og -ffp-contract=off -Wno-unknown-pragmas
  -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error)
