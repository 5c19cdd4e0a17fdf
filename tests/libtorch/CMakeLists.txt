# A project as libtorch's users write one. It knows nothing of spoolgrad, and
# scripts/check-libtorch-programs builds it against either library.
cmake_minimum_required(VERSION 3.18 FATAL_ERROR)
project(libtorch_programs CXX)

find_package(Torch 2.0 REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${TORCH_CXX_FLAGS}")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

foreach(name classifier vae language_model)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} "${TORCH_LIBRARIES}")
endforeach()

add_executable(gan gan.cpp)
target_link_libraries(gan PRIVATE torch)
set_property(TARGET gan PROPERTY CXX_STANDARD 14)

add_executable(custom_dataset custom_dataset.cpp)
target_include_directories(custom_dataset PRIVATE ${TORCH_INCLUDE_DIRS})
target_link_libraries(custom_dataset ${TORCH_LIBRARIES})
