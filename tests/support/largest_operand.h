#pragma once

#include <algorithm>
#include <cstddef>

#include "core/src/launch.h"

namespace spoolgrad::test {

/// While one lives, it notes the size of the largest storage that a kernel touches, scratch too.
class LargestOperand : public detail::Observer {
 public:
  size_t bytes() const { return bytes_; }

  void on_launch(const detail::KernelCall& call) override {
    for (const detail::Operand& operand : call.operands) {
      if (operand.storage != nullptr) bytes_ = std::max(bytes_, operand.storage->bytes());
    }
    proceed(call);
  }

 private:
  size_t bytes_ = 0;
};

}  // namespace spoolgrad::test
