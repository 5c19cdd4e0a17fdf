#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/elements.cuh"
#include "cuda/src/gemm.h"
#include "cuda/src/runtime.h"

// With one tap and no stride, an image is its own unfolding. For each image,
//
//   features = weight image,   image = weightᵀ features,   weight += features imageᵀ.

namespace spoolgrad::cuda {

using kernels::Convolution;

bool is_pointwise(const Convolution& shape) {
  // Each image gives a whole weight to add up, which for a tiny image costs more than to gather
  // them.
  const bool has_tiny_images =
      shape.inputs * shape.outputs > (shape.inputs + shape.outputs) * shape.image_pixels();
  return shape.groups == 1 && shape.rows.is_pointwise() && shape.columns.is_pointwise() &&
         !(shape.computed == Convolution::kWeight && has_tiny_images && shape.batch > 1);
}

template <class T>
void convolve_pointwise(const Convolution& shape, const ConvolutionData<T>& data) {
  const int64_t pixels = shape.image_pixels();
  const int64_t weights = shape.outputs * shape.inputs;
  const Matrices image(data.image, pixels, 1, shape.inputs * pixels);
  const Matrices features(data.features, pixels, 1, shape.outputs * pixels);
  const Matrices weight(data.weight, shape.inputs, 1);
  const Matrices bias(data.bias, 1, 0);
  if (shape.computed == Convolution::kFeatures) {
    return gemm({shape.outputs, pixels, shape.inputs, shape.batch, features, weight, image, bias});
  }
  if (shape.computed == Convolution::kImage) {
    return gemm({shape.inputs, pixels, shape.outputs, shape.batch, image, weight.transposed(),
                 features, bias});
  }
  const Scratch sums(shape.batch * weights * sizeof(SumOf<T>));
  gemm({shape.outputs, shape.inputs, pixels, shape.batch,
        Matrices(sums.get<SumOf<T>>(), shape.inputs, 1, weights), features, image.transposed()});
  add_slices(shape.batch, weights, data.weight, sums.get());
}

#define SPOOLGRAD_INSTANTIATE(T) \
  template void convolve_pointwise(const Convolution&, const ConvolutionData<T>&);
SPOOLGRAD_CONVOLUTION_TYPES(SPOOLGRAD_INSTANTIATE)

}  // namespace spoolgrad::cuda
