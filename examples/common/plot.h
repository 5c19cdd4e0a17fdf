#pragma once

#include <string>
#include <vector>

namespace examples {

/// A line chart in plain ASCII, with a column for each value. Values that are not finite get a row
/// of their own. `first` and `last` label the two ends of the horizontal axis.
std::string plot(const std::string& title, const std::vector<double>& values,
                 const std::string& first, const std::string& last);

}  // namespace examples
