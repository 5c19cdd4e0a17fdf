#pragma once

#include <string_view>

namespace spoolgrad::detail {

/// page.html with its style and scripts inside it. cmake/tape_page.cmake writes the definition.
std::string_view page_template();

}  // namespace spoolgrad::detail
