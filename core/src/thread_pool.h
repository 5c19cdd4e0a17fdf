#pragma once

namespace spoolgrad::detail {

inline constexpr int kMaxThreads = 1024;

using Task = void (*)(void* job, int share) noexcept;

/// Calls `task(job, share)` for each share in [0, shares), and returns when all are done. The
/// caller takes share 0 and offers the others to the pool's workers. It then takes back each share
/// that no worker has begun, so it never waits for a thread that is asleep, busy or without a core.
void run_shares(int shares, Task task, void* job);

/// What parallel_for calls. It is run_shares, except while benchmarks/cores.cpp times each share.
using ShareRunner = void (*)(int shares, Task task, void* job);
extern ShareRunner share_runner;

}  // namespace spoolgrad::detail
