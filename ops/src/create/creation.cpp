#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include "ops/src/create/factory.h"
#include "ops/src/elementwise/promotion.h"

// Constant tensors, and those that are put together from others.

namespace spoolgrad {
namespace detail {
namespace {

Tensor constant(Factory&& factory, const Scalar& value) {
  Tensor result = factory.generate(kConstant, [&] { factory.fill(factory.target(), value); });
  report_function("full", {}, result, "value", value);
  return result;
}

Tensor identity(Factory factory) {
  Tensor result = factory.generate(kConstant, [&] {
    factory.fill(factory.target(), 0);
    factory.fill(make_alias(factory.target()).diagonal(), 1);
  });
  report_function("eye", {}, result);
  return result;
}

struct FromParts {
  static constexpr Op op{"complex", "a b", "y = a + b · i", "∇a = real ∇y\n∇b = imag ∇y"};

  Tensor forward(const Tensor& a, const Tensor& b, Write* write) const {
    const Tensor sources[] = {write->unaliased(a), write->unaliased(b)};
    const Tensor parts = parts_of(write->target());
    for (int i = 0; i < 2; ++i) copy_elements(parts.select(-1, i), sources[i]);
    return write->finish();
  }
  void backward(Step& step) const {
    if (step.needs(0)) step.give(0, real(step.grad()));
    if (step.needs(1)) step.give(1, imag(step.grad()));
  }
};

Tensor complex_to(Destination destination, const Tensor& real, const Tensor& imag) {
  const Device device = common_device("complex", {real, imag});
  const ScalarType part = real.dtype();
  SPOOLGRAD_REQUIRE((part == kFloat32 || part == kFloat64) && imag.dtype() == part, "complex",
                    "the parts are ", part, " and ", imag.dtype(),
                    "; make both float32 or both float64");
  const Dims sizes = broadcast_sizes("complex", real.sizes(), imag.sizes());
  const ScalarType dtype = part == kFloat32 ? kComplexFloat : kComplexDouble;

  Write write("complex", destination, {real, imag}, sizes, dtype, device, Write::kAnyStrides);
  return run(FromParts{}, real, imag, &write);
}

}  // namespace
}  // namespace detail

using detail::constant;
using detail::Factory;
using detail::options_like;

SPOOLGRAD_FACTORY(empty, (), factory.generate(detail::kConstant, [] {}))
SPOOLGRAD_FACTORY(zeros, (), constant(std::move(factory), 0))
SPOOLGRAD_FACTORY(ones, (), constant(std::move(factory), 1))

Tensor empty_strided(IntArrayRef size, IntArrayRef stride, TensorOptions options) {
  // Checked here, because the factory would take an empty list of strides for row-major order.
  detail::span_of("empty_strided", size, stride);
  return Factory::fresh("empty_strided", size, options, stride).generate(detail::kConstant, [] {});
}

Tensor Tensor::new_empty(IntArrayRef size, TensorOptions options) const {
  options = options_like("new_empty", *this, options);
  return Factory::fresh("new_empty", size, options).generate(detail::kConstant, [] {});
}
Tensor Tensor::new_zeros(IntArrayRef size, TensorOptions options) const {
  return constant(Factory::fresh("new_zeros", size, options_like("new_zeros", *this, options)), 0);
}
Tensor Tensor::new_ones(IntArrayRef size, TensorOptions options) const {
  return constant(Factory::fresh("new_ones", size, options_like("new_ones", *this, options)), 1);
}

Tensor full(IntArrayRef size, const Scalar& fill_value, TensorOptions options) {
  options = detail::with_default(detail::default_dtype_of(fill_value), options);
  return constant(Factory::fresh("full", size, options), fill_value);
}
Tensor& full_out(Tensor& out, IntArrayRef size, const Scalar& fill_value) {
  return out = constant(Factory::out("full", out, size), fill_value);
}
Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options) {
  return constant(Factory::like("full_like", self, options), fill_value);
}
Tensor& full_like_out(Tensor& out, const Tensor& self, const Scalar& fill_value) {
  return out = constant(Factory::out_like("full_like", out, self), fill_value);
}
Tensor Tensor::new_full(IntArrayRef size, const Scalar& value, TensorOptions options) const {
  options = options_like("new_full", *this, options);
  return constant(Factory::fresh("new_full", size, options), value);
}
Tensor scalar_tensor(const Scalar& value, TensorOptions options) {
  return constant(Factory::fresh("scalar_tensor", {}, options), value);
}

Tensor eye(int64_t n, TensorOptions options) { return eye(n, n, options); }
Tensor eye(int64_t n, int64_t m, TensorOptions options) {
  return detail::identity(Factory::fresh("eye", {n, m}, options));
}
Tensor& eye_out(Tensor& out, int64_t n) { return eye_out(out, n, n); }
Tensor& eye_out(Tensor& out, int64_t n, int64_t m) {
  return out = detail::identity(Factory::out("eye", out, {n, m}));
}

Tensor complex(const Tensor& real, const Tensor& imag) {
  return detail::complex_to({}, real, imag);
}
Tensor& complex_out(Tensor& out, const Tensor& real, const Tensor& imag) {
  return out = detail::complex_to(Destination::out(out), real, imag);
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  SPOOLGRAD_REQUIRE(!tensors.empty(), "meshgrid", "the list of tensors is empty");
  SPOOLGRAD_REQUIRE(indexing == "ij" || indexing == "xy", "meshgrid", "the indexing is \"",
                    indexing, "\" but must be \"ij\" or \"xy\"");
  Dims sizes;
  for (const Tensor& axis : tensors) {
    detail::common_device("meshgrid", {tensors[0], axis});
    SPOOLGRAD_REQUIRE(axis.dim() <= 1, "meshgrid", "expected vectors or numbers, but got a tensor ",
                      axis.sizes());
    SPOOLGRAD_REQUIRE(axis.dtype() == tensors[0].dtype(), "meshgrid", "got both ",
                      tensors[0].dtype(), " and ", axis.dtype(),
                      "; convert the tensors to one dtype");
    sizes.push_back(axis.numel());
  }
  detail::checked_numel("meshgrid", sizes);

  std::vector<Tensor> grids;
  for (size_t k = 0; k < tensors.size(); ++k) {
    Dims line(tensors.size(), 1);
    line[k] = sizes[k];
    const Tensor grid = tensors[k].view(line).expand(sizes);
    grids.push_back(indexing == "xy" && grid.dim() >= 2 ? grid.transpose(0, 1) : grid);
  }
  return grids;
}

}  // namespace spoolgrad
