#pragma once

#include <memory>
#include <string>

#include "playground/src/trainer.h"

namespace playground {

/// Answers a request of the page. Both are JSON, and page/types.d.ts gives their fields. A request
/// that fails is answered with an "error". `trainer` keeps the network from one to the next.
std::string answer(const std::string& request, std::unique_ptr<Trainer>& trainer);

}  // namespace playground
