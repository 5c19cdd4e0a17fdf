// libtorch's namespaces, which programs open to add datasets, modules and optimizers of their own.
//
// So torch::nn must be a namespace, not another name for spoolgrad::nn. And torch must not use the
// whole of spoolgrad, or `using namespace torch` would bring in two namespaces called nn. That is
// why names.h lists the members of each namespace that holds others.
#pragma once

#include <spoolgrad/spoolgrad.h>
#include <torch/detail/names.h>

namespace c10 {
using namespace spoolgrad::torch_names::of_spoolgrad;
namespace cuda = spoolgrad::cuda;
namespace indexing = spoolgrad::indexing;
namespace Reduction = spoolgrad::Reduction;
}  // namespace c10

namespace at {
using namespace c10;
namespace autocast {}
}  // namespace at

namespace torch {
using namespace c10;
namespace autocast = at::autocast;
}  // namespace torch

#define SPOOLGRAD_LIKE(name, ours) \
  namespace torch::name {          \
  using namespace spoolgrad::ours; \
  }
#define SPOOLGRAD_SAME(name) SPOOLGRAD_LIKE(name, name)

SPOOLGRAD_SAME(autograd)
SPOOLGRAD_LIKE(data, torch_names::of_data)
SPOOLGRAD_SAME(data::datasets)
SPOOLGRAD_SAME(data::example)
SPOOLGRAD_SAME(data::samplers)
SPOOLGRAD_SAME(data::transforms)
SPOOLGRAD_SAME(distributions)
SPOOLGRAD_SAME(enumtype)
SPOOLGRAD_SAME(fft)
SPOOLGRAD_LIKE(nn, torch_names::of_nn)
SPOOLGRAD_SAME(nn::functional)
SPOOLGRAD_SAME(nn::init)
SPOOLGRAD_SAME(nn::utils)
SPOOLGRAD_SAME(optim)
SPOOLGRAD_SAME(serialize)
SPOOLGRAD_SAME(special)

#undef SPOOLGRAD_LIKE
#undef SPOOLGRAD_SAME
