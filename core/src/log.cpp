#include "core/src/log.h"

#include <spoolgrad/core/process.h>

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

#if defined(SPOOLGRAD_SHARES_SPDLOG)
#include <spdlog/spdlog.h>
#endif

namespace spoolgrad {
namespace {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
};

Warnings& warnings() {
  static auto* state = new Warnings;
  return *state;
}

#if defined(SPOOLGRAD_SHARES_SPDLOG)
// spdlog destroys its registry at exit, and the destructor of a static object may warn after that.
// This object is made after the registry, so it is destroyed first.
std::atomic<bool> registry_is_alive{false};
const struct RegistryWatch {
  RegistryWatch() {
    spdlog::get(kLoggerName);
    registry_is_alive = true;
  }
  ~RegistryWatch() { registry_is_alive = false; }
} kRegistryWatch;
#endif

}  // namespace

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::lock_guard lock(warnings().mutex);
  warnings().handler = std::move(handler);
}

void detail::warn(const std::string& message) {
  std::unique_lock lock(warnings().mutex);
  const auto handler = warnings().handler;
  lock.unlock();
  if (handler) return handler(message);
#if defined(SPOOLGRAD_SHARES_SPDLOG)
  if (const auto hosts = registry_is_alive ? spdlog::get(kLoggerName) : nullptr) {
    return hosts->log(spdlog::level::warn, spdlog::string_view_t(message));
  }
#endif
  std::fprintf(stderr, "[%s] warning: %s\n", kLoggerName, message.c_str());
  std::fflush(stderr);
}

}  // namespace spoolgrad
