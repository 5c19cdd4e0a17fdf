#pragma once

#include <string>

namespace spoolgrad::detail {

/// Tells the user of something that is allowed but is probably a mistake.
void warn(const std::string& message);

/// Warns with the name and then `text`, the first time that they are given. Both are literals.
void warn_once(const char* operation, const char* text);

/// Likewise once, "operation: " and then `subject` and `text`, with the user's line.
void warn_of_mistake(const char* operation, const char* text, const std::string& subject = "");

}  // namespace spoolgrad::detail
