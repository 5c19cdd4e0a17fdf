# What a project that was written for libtorch asks for: its headers, and find_package(Torch).

include(headers.cmake)
set(forwarding_dir "${CMAKE_CURRENT_BINARY_DIR}/include")
foreach(header IN LISTS libtorch_headers)
  configure_file(forwarding.h.in "${forwarding_dir}/${header}.h" COPYONLY)
endforeach()
target_include_directories(spoolgrad_torch INTERFACE "$<BUILD_INTERFACE:${forwarding_dir}>")

if(NOT SPOOLGRAD_INSTALL)
  return()
endif()
install(DIRECTORY "${forwarding_dir}/" DESTINATION "${torch_include_dir}")

# No search of the install prefix reaches this folder, so it never hides a real libtorch.
set(torch_package_dir "${CMAKE_INSTALL_LIBDIR}/spoolgrad-torch")
install(FILES TorchConfig.cmake TorchConfigVersion.cmake DESTINATION "${torch_package_dir}")
