#pragma once

#include <spoolgrad/core/error.h>

#include <string>

namespace spoolgrad::detail {

/// Checks the name of a module's parameter, buffer or child.
inline void check_member_name(const char* operation, const std::string& name) {
  SPOOLGRAD_REQUIRE(!name.empty(), operation, "the name must not be empty");
  SPOOLGRAD_REQUIRE(name.find('.') == std::string::npos, operation, "the name '", name,
                    "' must not hold a dot, which separates the parts of a path");
}

}  // namespace spoolgrad::detail
