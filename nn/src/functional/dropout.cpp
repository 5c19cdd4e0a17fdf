#include <spoolgrad/nn/functional/dropout.h>
#include <spoolgrad/ops/dropout.h>

namespace spoolgrad::nn::functional {

Tensor dropout(Tensor input, const DropoutFuncOptions& options) {
  if (options.inplace()) return dropout_(input, options.p(), options.training());
  return spoolgrad::dropout(input, options.p(), options.training());
}

Tensor dropout2d(Tensor input, const Dropout2dFuncOptions& options) {
  // As in Python, only a 3-d input is one sample. libtorch takes a matrix for one too, and so drops
  // whole samples after a Linear.
  const bool unbatched = input.impl("dropout2d").sizes.size() == 3;
  Tensor batch = unbatched ? input.unsqueeze(0) : input;
  if (options.inplace()) {
    feature_dropout_(batch, options.p(), options.training());
    return input;
  }
  batch = feature_dropout(batch, options.p(), options.training());
  return unbatched ? batch.squeeze(0) : batch;
}

}  // namespace spoolgrad::nn::functional
