#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/layers.h>

#include <cmath>

#include "ops/src/checks.h"
#include "ops/src/elementwise/in_floating.h"
#include "ops/src/extra/overwrite.h"
#include "ops/src/layers/channel_mask.h"

namespace spoolgrad {
namespace {

/// Checks the arguments, and says whether the call changes anything.
bool alpha_drops(const char* name, const Tensor& input, double p, bool train) {
  const ScalarType dtype = input.impl(name).dtype;
  SPOOLGRAD_REQUIRE(p >= 0 && p <= 1, name, "the probability is ", p, " but must lie in [0, 1]");
  if (!train || p == 0 || input.numel() == 0) return false;
  detail::check_floating(name, dtype, "convert the input with to()");
  return true;
}

Tensor alpha_drop(const char* name, const Tensor& input, double p, bool whole_channels) {
  constexpr double kSeluLimit = -1.7580993408473766;
  return detail::in_floating(name, input, [&](const Tensor& x) {
    const Tensor kept =
        whole_channels ? x.new_empty(detail::channel_mask_sizes(name, x)) : empty_like(x);
    if (p == 1) return x.mul(0);
    kept.bernoulli_(1 - p);
    // x * kept + limit * (1 - kept) has the mean limit * p, and the variance below.
    const double scale = 1 / std::sqrt((1 - p) * (1 + kSeluLimit * kSeluLimit * p));
    const Tensor shift = kept.sub(1 - p).mul(-kSeluLimit * scale);
    return shift.addcmul(x, kept, scale);
  });
}

Tensor& alpha_drop_in_place(const char* name, Tensor& self, double p, bool whole_channels) {
  return detail::overwrite(name, self,
                           [&](const Tensor& x) { return alpha_drop(name, x, p, whole_channels); });
}

}  // namespace

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  const char* name = "alpha_dropout";
  return alpha_drops(name, input, p, train) ? alpha_drop(name, input, p, false) : input;
}
Tensor& alpha_dropout_(Tensor& self, double p, bool train) {
  const char* name = "alpha_dropout_";
  return alpha_drops(name, self, p, train) ? alpha_drop_in_place(name, self, p, false) : self;
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  const char* name = "feature_alpha_dropout";
  return alpha_drops(name, input, p, train) ? alpha_drop(name, input, p, true) : input;
}
Tensor& feature_alpha_dropout_(Tensor& self, double p, bool train) {
  const char* name = "feature_alpha_dropout_";
  return alpha_drops(name, self, p, train) ? alpha_drop_in_place(name, self, p, true) : self;
}

}  // namespace spoolgrad
