#pragma once

#include <cstdint>

namespace spoolgrad::test {

/// How often this thread has called the global `new`. It sees what the library's own allocator
/// cannot: a std::vector, a std::string or a std::function.
int64_t heap_allocations();

}  // namespace spoolgrad::test
