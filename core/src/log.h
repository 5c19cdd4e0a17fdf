#pragma once

#include <string>

namespace spoolgrad::detail {

/// Tells the user of something that is allowed but is probably a mistake.
void warn(const std::string& message);

}  // namespace spoolgrad::detail
