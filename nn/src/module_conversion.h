#pragma once

#include <functional>

namespace spoolgrad::detail {

/// Runs `work`. If that throws, each tensor that Module::to has converted in it is as it was.
void convert_all_or_none(const std::function<void()>& work);

}  // namespace spoolgrad::detail
