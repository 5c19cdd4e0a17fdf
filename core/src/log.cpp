#include "core/src/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <spoolgrad/core/process.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace spoolgrad {
namespace {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
  // Ours is never registered with spdlog, which leaves the name free for the host program.
  spdlog::logger fallback{kLoggerName, std::make_shared<spdlog::sinks::stderr_sink_mt>()};

  Warnings() { fallback.set_pattern("[%n] %l: %v"); }
};

Warnings& warnings() {
  static auto* state = new Warnings;
  return *state;
}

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
  const std::shared_ptr<spdlog::logger> hosts =
      registry_is_alive ? spdlog::get(kLoggerName) : nullptr;
  (hosts ? *hosts : warnings().fallback).log(spdlog::level::warn, spdlog::string_view_t(message));
}

}  // namespace spoolgrad
