#include <spoolgrad/core/module_path.h>

namespace spoolgrad {

constinit thread_local detail::ScopeFrame* detail::innermost_frame = nullptr;

template <>
void detail::destroy<detail::Scope>(Counted* object) noexcept {
  delete static_cast<Scope*>(object);
}

std::string current_module_path() { return detail::path_of(detail::current_scope().get()); }

}  // namespace spoolgrad
