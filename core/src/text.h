#pragma once

#include <string>
#include <string_view>

namespace spoolgrad::detail {

/// Text from a file, made fit for a message: in quotes, short, and with no control characters.
std::string excerpt(std::string_view text);

/// `text` with its ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view text);

}  // namespace spoolgrad::detail
