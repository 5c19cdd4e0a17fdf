#include <spoolgrad/core/tensor.h>

#include "core/src/launch.h"
#include "core/src/layout.h"
#include "core/src/observer.h"

namespace spoolgrad {

void detail::fail_undefined(const char* operation) {
  fail_in(operation, "the tensor is undefined (default-constructed, or a .grad() that no backward ",
          "pass has filled); test it with defined(). After w = w - lr * w.grad(), w is a new ",
          "tensor that gets no gradient: write w -= lr * w.grad(), under NoGradGuard");
}

void detail::fail_dimension(const char* operation, int64_t dim, int64_t rank) {
  SPOOLGRAD_REQUIRE(rank > 0, operation, "dimension ", dim,
                    " is out of range: the tensor has no dimensions");
  fail_in(operation, "dimension ", dim, " is out of range: it must lie in [", -rank, ", ", rank - 1,
          "]");
}

int64_t Tensor::_version() const {
  return static_cast<int64_t>(impl("_version").storage->version());
}

void* Tensor::data_ptr() const {
  void* address = const_cast<void*>(const_data_ptr());
  detail::wait_for_held_kernels(*impl_->storage, detail::Access::kWrite);
  impl_->storage->expose(detail::Access::kWrite);
  return address;
}

const void* Tensor::const_data_ptr() const {
  detail::Storage& storage = *impl("data_ptr").storage;
  if (is_cpu()) {
    detail::host_access("data_ptr", *this);
  } else {
    // The address is for a kernel of the user's own, which a replayed step must take in.
    detail::notify(&detail::Observer::on_address_use, *impl_);
    detail::wait_for_held_kernels(storage, detail::Access::kRead);
  }
  storage.expose(detail::Access::kRead);
  return detail::address_of(*impl_);
}

void Tensor::check_dtype(const char* operation, ScalarType expected) const {
  SPOOLGRAD_REQUIRE(impl(operation).dtype == expected, operation, "asked for ", expected,
                    " elements of a ", dtype(), " tensor; convert it with to() first");
}

}  // namespace spoolgrad
