#pragma once

#include <spoolgrad/nn/module.h>

#include <memory>
#include <optional>

namespace spoolgrad::detail {

struct CloneMemo;

/// While one lives, its thread clones each module and each tensor once, as Python's deepcopy does.
/// So what is tied in the original is tied in the copy. A scope within another joins that one.
class CloneScope {
 public:
  CloneScope();
  CloneScope(const CloneScope&) = delete;
  CloneScope& operator=(const CloneScope&) = delete;
  ~CloneScope();

  std::shared_ptr<nn::Module> clone(const nn::Module& original,
                                    const std::optional<Device>& device) const;
  /// Follows an assignment such as `head->weight = embedding->weight`, which registers nothing.
  void clone_member(Tensor& member, const Tensor& original,
                    const std::optional<Device>& device) const;

 private:
  std::unique_ptr<CloneMemo> own_;
  CloneMemo* memo_;
};

}  // namespace spoolgrad::detail
