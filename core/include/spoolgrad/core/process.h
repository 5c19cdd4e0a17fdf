#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace spoolgrad {

/// How many threads a kernel may use. Results do not depend on it. With 1, none is ever started.
void set_num_threads(int count);
/// That number. At first it is OMP_NUM_THREADS, or else the number of processors that the process
/// may use, within its container's CPU quota.
int get_num_threads();

namespace detail {
/// Calls `part(0)` to `part(count - 1)` on the kernels' threads, or on this one while a tool such
/// as capture_static watches it.
void run_parts(int count, const std::function<void(int)>& part);
/// Which part of an at::parallel_for the calling thread is running, or -1.
int& running_part();
}  // namespace detail

/// Returns to the system the host memory that is kept for reuse, but for the small blocks of other
/// threads. A GPU has cuda::empty_cache().
void empty_cache();

/// The version, the instruction set and the optional parts of this build, on one line.
std::string build_info();

/// Warnings go to standard error, or to the spdlog logger that you register under this name. A
/// portable build does not see your spdlog.
inline constexpr const char* kLoggerName = "spoolgrad";

/// Sends warnings to `handler` instead, for programs that do not use spdlog. An empty handler
/// undoes that.
void set_warning_handler(std::function<void(std::string_view message)> handler);

}  // namespace spoolgrad
