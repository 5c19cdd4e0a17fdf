#include <spoolgrad/nn/modules/functional.h>

#include <utility>

namespace spoolgrad::nn {

FunctionalImpl::FunctionalImpl(Function function) : function_(std::move(function)) {
  SPOOLGRAD_REQUIRE(function_, "Functional", "the function is empty");
}

}  // namespace spoolgrad::nn
