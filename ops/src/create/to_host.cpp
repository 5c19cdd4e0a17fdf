#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <cstring>
#include <mutex>

#include "core/src/dtypes.h"
#include "core/src/generator_impl.h"
#include "core/src/random_stream.h"

// The methods that let the host read a tensor or a generator, which may take a copy from a GPU.

namespace spoolgrad {
namespace {

using detail::PhiloxStream;
using detail::RandomStream;

/// The stream that a state on the CPU holds.
template <class Stream>
Stream read_state(const char* operation, const Tensor& state) {
  Stream stream{0};
  std::memcpy(&stream, detail::host_access(operation, state), sizeof(stream));
  return stream;
}

}  // namespace

Tensor Tensor::host_copy(const char* operation, ScalarType type) const {
  detail::note_host_access(operation, impl(operation).storage.get());
  return detach().to(kCPU, type).contiguous();
}

Scalar Tensor::only_element(const char* operation) const {
  SPOOLGRAD_REQUIRE(impl(operation).numel == 1, operation, "a tensor of shape ", sizes(), " has ",
                    numel(), " elements, not one");
  const Tensor on_host = is_cpu() ? *this : host_copy(operation, dtype());
  return detail::from_element(detail::host_access(operation, on_host), dtype());
}

uint64_t Generator::current_seed() const {
  const Tensor state = get_state();
  return device().is_cpu() ? read_state<RandomStream>("current_seed", state).seed
                           : read_state<PhiloxStream>("current_seed", state).seed;
}

Tensor Generator::get_state() const {
  const std::lock_guard lock(impl().mutex);
  if (impl_->stream) return impl_->save().cpu();
  Tensor state = detail::make_tensor("get_state", {impl_->state_bytes()}, kUInt8, kCPU);
  std::memcpy(detail::host_access("get_state", state), &impl_->waiting, sizeof(PhiloxStream));
  return state;
}

void Generator::set_state(const Tensor& state) {
  const int64_t size = impl().state_bytes();
  SPOOLGRAD_REQUIRE(state.impl("set_state").dtype == kUInt8 && state.numel() == size, "set_state",
                    "the state of a generator on ", device(), " is ", size,
                    " bytes of uint8, but this is ", state.sizes(), " of ", state.dtype(),
                    "; pass what get_state() returned");
  const Tensor bytes = state.cpu().contiguous();
  const std::lock_guard lock(impl_->mutex);
  if (device().is_cuda()) return impl_->move_to(read_state<PhiloxStream>("set_state", bytes));
  SPOOLGRAD_REQUIRE(read_state<RandomStream>("set_state", bytes).is_valid(), "set_state",
                    "the state is corrupt; pass what get_state() returned");
  impl_->restore(bytes);
}

}  // namespace spoolgrad
