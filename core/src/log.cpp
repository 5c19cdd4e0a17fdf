#include "core/src/log.h"

#include <spoolgrad/core/process.h>

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "core/src/stack_trace.h"

#if defined(SPOOLGRAD_SHARES_SPDLOG)
#include <spdlog/spdlog.h>
#endif

namespace spoolgrad {
namespace {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
  std::set<std::pair<std::string_view, std::string_view>> said;
};

Warnings& warnings() {
  static auto* state = new Warnings;
  return *state;
}

bool is_first_time(const char* operation, const char* text) {
  const std::lock_guard lock(warnings().mutex);
  return warnings().said.emplace(operation, text).second;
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

void detail::warn_once(const char* operation, const char* text) {
  if (is_first_time(operation, text)) warn(std::string(operation) + text);
}

void detail::warn_of_mistake(const char* operation, const char* text, const std::string& subject) {
  if (!is_first_time(operation, text)) return;
  warn(operation + (": " + subject) + text + called_at(current_stack()));
}

}  // namespace spoolgrad
