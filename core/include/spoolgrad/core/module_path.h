#pragma once

#include <spoolgrad/core/detail/ref.h>

#include <string>

namespace spoolgrad {

/// The path of the module that runs on this thread, such as "encoder.layers.1.linear1". It is empty
/// outside any module, and in the outermost one.
std::string current_module_path();

namespace detail {

/// A named part of the program, such as a module or one call of it. Building its name would cost
/// more than a small layer does, so that waits until somebody asks.
struct Scope : Counted {
  virtual ~Scope() = default;
  virtual std::string path() const = 0;

  /// The scope that was running when this one began.
  Ref<Scope> outer;
};

/// While one lives, its scope is running.
struct ScopeFrame {
  ScopeFrame();
  ScopeFrame(const ScopeFrame&) = delete;
  ScopeFrame& operator=(const ScopeFrame&) = delete;

  /// It can outlive the frame, and is made when first asked for.
  virtual const Ref<Scope>& scope() = 0;

  ScopeFrame* const outer;

 protected:
  ~ScopeFrame();
};

inline std::string path_of(const Scope* scope) { return scope ? scope->path() : ""; }

}  // namespace detail
}  // namespace spoolgrad
