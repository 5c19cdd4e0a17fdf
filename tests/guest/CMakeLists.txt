# spoolgrad as a guest in somebody else's process.

add_executable(guest_lifetimes lifetimes.cpp)
target_link_libraries(guest_lifetimes PRIVATE
  spoolgrad::spoolgrad spoolgrad_warnings spdlog::spdlog Threads::Threads)
add_test(NAME guest_lifetimes COMMAND guest_lifetimes)
# Where glibc is, freed memory is then overwritten, so that a use of it shows without a sanitizer.
set_tests_properties(guest_lifetimes PROPERTIES ENVIRONMENT MALLOC_PERTURB_=165)
target_compile_options(guest_lifetimes PRIVATE -O0)
if(WIN32)
  return()  # the rest needs dlopen
endif()

add_library(guest_plugin MODULE plugin.cpp)
target_link_libraries(guest_plugin PRIVATE spoolgrad::spoolgrad spoolgrad_warnings)

# The host does not link spoolgrad. It exports its symbols, those of its Eigen among them.
add_executable(guest_tests host_test.cpp)
target_link_libraries(guest_tests PRIVATE
  spoolgrad_warnings Eigen3::Eigen GTest::gmock_main spdlog::spdlog ${CMAKE_DL_LIBS})
target_compile_features(guest_tests PRIVATE cxx_std_20)
set_target_properties(guest_tests PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(guest_tests guest_plugin)
spoolgrad_register_tests(guest_tests)
set(environment "GUEST_PLUGIN=$<TARGET_FILE:guest_plugin>")

# Few Linux systems have a German locale, but most have the makings of one.
find_program(SPOOLGRAD_LOCALEDEF localedef)
if(SPOOLGRAD_LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_custom_command(OUTPUT de_DE/LC_NUMERIC
    COMMAND "${SPOOLGRAD_LOCALEDEF}" -i de_DE -f ISO-8859-1 ./de_DE)
  target_sources(guest_tests PRIVATE de_DE/LC_NUMERIC)
  list(APPEND environment "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")
endif()
set_tests_properties(guest_tests PROPERTIES ENVIRONMENT "${environment}")

# A plugin that exports only its entry point really goes when it is closed.
include(CheckLinkerFlag)
set(only_entry_point "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/closed_plugin.map")
check_linker_flag(CXX "${only_entry_point}" SPOOLGRAD_CAN_LIMIT_EXPORTS)
if(SPOOLGRAD_CAN_LIMIT_EXPORTS)
  add_library(guest_closed_plugin MODULE closed_plugin.cpp)
  target_link_libraries(guest_closed_plugin PRIVATE spoolgrad::spoolgrad spoolgrad_warnings)
  target_link_options(guest_closed_plugin PRIVATE "${only_entry_point}")
  add_executable(guest_unloading unloading.cpp)
  target_link_libraries(guest_unloading PRIVATE spoolgrad_warnings Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(guest_unloading guest_closed_plugin)
  add_test(NAME guest_unloading COMMAND guest_unloading "$<TARGET_FILE:guest_closed_plugin>")
  # What is in the library's caches is lost with the plugin.
  set_tests_properties(guest_unloading PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endif()

set_target_properties(guest_plugin guest_tests PROPERTIES UNITY_BUILD OFF)
foreach(target guest_plugin guest_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# The linker would merge a function of Eigen's with the host's, which other flags have built.
add_test(NAME guest_shares_no_eigen COMMAND "${CMAKE_NM}" "$<TARGET_FILE:spoolgrad>")
set_tests_properties(guest_shares_no_eigen PROPERTIES
  PASS_REGULAR_EXPRESSION "N9spoolgrad" FAIL_REGULAR_EXPRESSION "NK?5Eigen")

# The CUDA emulator is no good guest: it handles signals, and cannot go into a plugin. The targets
# stay, to give clang-tidy their flags.
if(SPOOLGRAD_CUDA_EMULATED)
  get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
  set_target_properties(${targets} PROPERTIES EXCLUDE_FROM_ALL ON)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_tests_properties(${tests} PROPERTIES DISABLED ON)
endif()
