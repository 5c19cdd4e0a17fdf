// Loops of the program's own, on the threads of the kernels.
#pragma once

#include <torch/detail/namespaces.h>

namespace c10 {

/// Threads are started when they are first needed.
inline void init_num_threads() {}

/// A limit on the operations that run side by side. Here they run one by one, within any limit.
inline void set_num_interop_threads(int count) {
  SPOOLGRAD_CHECK(count > 0, "set_num_interop_threads: the count must be positive, not ", count);
}
inline int get_num_interop_threads() { return 1; }

/// Inside parallel_for: true, and a number below get_num_threads() that no other range has.
inline bool in_parallel_region() { return spoolgrad::detail::running_part() >= 0; }
inline int get_thread_num() { return std::max(spoolgrad::detail::running_part(), 0); }

/// Calls `body(first, last)` on ranges that cover [begin, end), side by side and in the caller's
/// GradMode. Where there are several, each has at least `grain_size` items.
template <class Body>
void parallel_for(int64_t begin, int64_t end, int64_t grain_size, const Body& body) {
  SPOOLGRAD_REQUIRE(grain_size >= 0, "parallel_for", "the grain size ", grain_size, " is negative");
  if (begin >= end) return;
  const int64_t count = end - begin;
  const int64_t parts =
      std::min<int64_t>(count / std::max<int64_t>(grain_size, 1), get_num_threads());
  if (parts < 2 || in_parallel_region()) return static_cast<void>(body(begin, end));

  const auto start = [=](int64_t part) {
    return begin + count / parts * part + std::min(part, count % parts);
  };
  const bool records = GradMode::is_enabled();
  spoolgrad::detail::run_parts(static_cast<int>(parts), [&](int part) {
    const struct Running {
      explicit Running(int number) { spoolgrad::detail::running_part() = number; }
      ~Running() { spoolgrad::detail::running_part() = -1; }
    } running(part);
    const AutoGradMode mode(records);
    body(start(part), start(part + 1));
  });
}

/// The same, where `body(first, last, identity)` returns a value, and `combine` joins two of those.
template <class T, class Body, class Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain_size, const T identity,
                  const Body& body, const Combine& combine) {
  if (in_parallel_region()) return begin < end ? body(begin, end, identity) : identity;
  std::vector<std::optional<T>> results(get_num_threads());
  c10::parallel_for(begin, end, grain_size, [&](int64_t first, int64_t last) {
    results[get_thread_num()] = body(first, last, identity);
  });
  T total = results[0].value_or(identity);
  for (size_t i = 1; i < results.size() && results[i]; ++i) total = combine(total, *results[i]);
  return total;
}

}  // namespace c10

namespace at::internal {
/// A grain size for loops that do little with each item.
inline constexpr int64_t GRAIN_SIZE = 32768;
}  // namespace at::internal
