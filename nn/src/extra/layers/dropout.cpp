#include <spoolgrad/nn/extra/dropout.h>
#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/extra/layers.h>

namespace spoolgrad::nn::functional {

Tensor dropout3d(Tensor input, const Dropout3dFuncOptions& options) {
  // As in PyTorch, an input of any other rank is one sample.
  const bool is_batched = input.impl("dropout3d").sizes.size() == 5;
  Tensor batch = is_batched ? input : input.unsqueeze(0);
  if (options.inplace()) {
    feature_dropout_(batch, options.p(), options.training());
    return input;
  }
  batch = feature_dropout(batch, options.p(), options.training());
  return is_batched ? batch : batch.squeeze(0);
}

Tensor alpha_dropout(Tensor input, const AlphaDropoutFuncOptions& options) {
  if (options.inplace()) return alpha_dropout_(input, options.p(), options.training());
  return spoolgrad::alpha_dropout(input, options.p(), options.training());
}

Tensor feature_alpha_dropout(Tensor input, const FeatureAlphaDropoutFuncOptions& options) {
  if (options.inplace()) return feature_alpha_dropout_(input, options.p(), options.training());
  return spoolgrad::feature_alpha_dropout(input, options.p(), options.training());
}

}  // namespace spoolgrad::nn::functional
