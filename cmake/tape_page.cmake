# Compiles the files of the tape's page into the library: page.html, with the style sheet and the
# scripts that it names put inside it.

block()
  set(folder "${PROJECT_SOURCE_DIR}/autograd/src/inspect/page")
  set(output "${PROJECT_BINARY_DIR}/tape_page/page_template")

  file(READ "${folder}/page.html" page)
  set(parts "${folder}/page.html")
  string(REGEX MATCHALL "[a-z_]+\\.(css|js)" names "${page}")
  foreach(name IN LISTS names)
    file(READ "${folder}/${name}" text)
    list(APPEND parts "${folder}/${name}")
    string(REPLACE "<link rel=\"stylesheet\" href=\"${name}\">" "<style>\n${text}</style>"
      page "${page}")
    string(REPLACE "<script src=\"${name}\">" "<script>\n${text}" page "${page}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})

  # Numbers, unlike a string literal, have no limit of length and need no escapes.
  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT "${output}.cpp" @ONLY CONTENT [[
#include "autograd/src/inspect/page/page_template.h"

std::string_view spoolgrad::detail::page_template() {
  static const unsigned char bytes[] = {@bytes@};
  return {reinterpret_cast<const char*>(bytes), sizeof(bytes)};
}
]])
  target_sources(spoolgrad_everyday PRIVATE "${output}.cpp")
endblock()
