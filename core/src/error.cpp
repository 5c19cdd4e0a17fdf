#include <spoolgrad/core/error.h>

#include <mutex>

#include "core/src/stack_trace.h"

namespace spoolgrad {

// Looking up a line reads the program's debug information, so it waits until somebody asks.
struct Error::Origin {
  std::vector<uintptr_t> stack;
  std::once_flag looked_up;
  std::string message_and_line;
};

Error::Error(const std::string& message)
    : std::runtime_error(message), origin_(std::make_shared<Origin>()) {
  origin_->stack = detail::current_stack();
}

Error::Error(const std::string& operation, const std::string& problem, const Error* cause)
    : Error(operation + ": " + problem) {
  operation_length_ = operation.size();
  if (cause != nullptr && cause->origin_) origin_->stack = cause->origin_->stack;
}

const char* Error::what() const noexcept try {
  if (!origin_) return what_without_backtrace();  // it was moved from
  std::call_once(origin_->looked_up,
                 [&] { origin_->message_and_line = msg() + detail::called_at(origin_->stack); });
  return origin_->message_and_line.c_str();
} catch (const std::exception&) {
  return what_without_backtrace();
}

}  // namespace spoolgrad
