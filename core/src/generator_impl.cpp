#include "core/src/generator_impl.h"

#include <cstring>
#include <new>
#include <utility>

#include "core/src/layout.h"
#include "core/src/observer.h"
#include "core/src/random_stream.h"

namespace spoolgrad::detail {
namespace {

// These are kernels, because only kernels touch a stream. Each writes its first operand.

void start_stream(const uint64_t& seed, Pointers data) { new (data.get(0)) RandomStream(seed); }

void skip_words(const int64_t& count, Pointers data) { data.get<RandomStream>(0)->skip(count); }

void copy_bytes(const int64_t& count, Pointers data) {
  std::memcpy(data.get(0), data.get(1), count);
}

void copy_state(const char* operation, const GeneratorImpl& generator, Operand to, Operand from) {
  const int64_t bytes = generator.state_bytes();
  if (generator.device.is_cpu())
    return launch(kernel_call<copy_bytes>(operation, bytes, {to, from}));
  launch(kernel_call<cuda::copy_stream>(operation, bytes, {to, from}, generator.device));
}

}  // namespace

template <>
void destroy<GeneratorImpl>(Counted* object) noexcept {
  delete static_cast<GeneratorImpl*>(object);
}

GeneratorImpl::GeneratorImpl(Device where)
    : device(where), mutex(where.is_cpu() ? own_mutex : cuda::turn_at(where)) {
  if (device.is_cpu()) stream = Storage::make(state_bytes(), device);
}

int64_t GeneratorImpl::state_bytes() const {
  return device.is_cpu() ? sizeof(RandomStream) : sizeof(PhiloxStream);
}

Operand GeneratorImpl::operand(Access access) {
  if (!stream) {
    Ref<Storage> made = Storage::make(state_bytes(), device);
    launch(kernel_call<cuda::set_stream>("generator", waiting, {{made.get(), 0, Access::kWrite}},
                                         device));
    stream = std::move(made);
  }
  notify(&Observer::on_generator_use, *this, access);
  return {stream.get(), 0, access};
}

void GeneratorImpl::restart(uint64_t seed) {
  if (device.is_cuda()) return move_to({seed});
  launch(kernel_call<start_stream>("set_current_seed", seed, {operand(Access::kWrite)}));
}

void GeneratorImpl::move_to(PhiloxStream state) {
  waiting = state;
  if (stream)
    launch(kernel_call<cuda::set_stream>("set_state", state, {operand(Access::kWrite)}, device));
}

Tensor GeneratorImpl::save() {
  Tensor state = make_tensor("get_state", {state_bytes()}, kUInt8, device);
  copy_state("get_state", *this, writes(state), operand(Access::kRead));
  return state;
}

void GeneratorImpl::skip(int64_t words) {
  launch(kernel_call<skip_words>("skip_init", words, {operand(Access::kReadWrite)}));
}

void GeneratorImpl::restore(const Tensor& state) {
  copy_state("set_state", *this, operand(Access::kWrite), reads(state));
}

}  // namespace spoolgrad::detail
