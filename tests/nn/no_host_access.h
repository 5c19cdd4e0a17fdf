#pragma once

#include <gtest/gtest.h>

#include "core/src/launch.h"

namespace spoolgrad::test {

/// Fails the test if the host reads a tensor while this lives, as it may not in a captured step.
struct NoHostAccess : detail::Observer {
  void on_launch(const detail::KernelCall& call) override { call.run(); }
  void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
    ADD_FAILURE() << operation;
  }
};

}  // namespace spoolgrad::test
