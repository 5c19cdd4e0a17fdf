#pragma once

#include <functional>

namespace spoolgrad::detail {

/// Runs `work`. If that throws, every conversion that Module::to made during it is rolled back.
void convert_all_or_none(const std::function<void()>& work);

}  // namespace spoolgrad::detail
