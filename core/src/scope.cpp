#include "core/src/scope.h"

#include <utility>

namespace spoolgrad {

constinit thread_local detail::ScopeFrame* detail::innermost_frame = nullptr;

detail::ScopeFrame::ScopeFrame() : outer(std::exchange(innermost_frame, this)) {}
detail::ScopeFrame::~ScopeFrame() { innermost_frame = outer; }

template <>
void detail::destroy<detail::Scope>(Counted* object) noexcept {
  delete static_cast<Scope*>(object);
}

std::string current_module_path() { return detail::path_of(detail::current_scope().get()); }

}  // namespace spoolgrad
