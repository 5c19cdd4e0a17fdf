#pragma once

// What the exercises ask for. You write them in exercises/.

#include <spoolgrad/spoolgrad.h>

#include <cstdint>
#include <functional>

namespace course {

using namespace spoolgrad;
using TensorFunction = std::function<Tensor(const Tensor&)>;

/// 1. The mean distance between the line weight * x + bias and the targets y.
Tensor absolute_error(const Tensor& weight, const Tensor& bias, const Tensor& x, const Tensor& y);

/// 2. Trains a classifier for `steps` steps of SGD on the cross-entropy of all the points.
void train(nn::Sequential& model, const Tensor& points, const Tensor& labels, int steps,
           double rate);

/// 3. A module for x + scale * second(relu(first(x))), whose parts have those three names.
nn::AnyModule make_residual(int64_t width);

/// 4. Each run of `width` neighbours in a 1-d signal as a row of a matrix, which is a view of it.
Tensor windows(const Tensor& signal, int64_t width);

/// 5. One step of gradient descent: moves `weight` by -rate times the gradient of loss_of(weight).
void descend(Tensor& weight, const TensorFunction& loss_of, double rate);

/// 6. From the gradient of a broadcast result, that of an input which had these sizes.
Tensor unbroadcast(const Tensor& gradient, IntArrayRef sizes);

/// 7. (tanh(3 x) + 1) / 2, making no more than two tensors.
Tensor soft_switch(const Tensor& x);

/// 8. sqrt(a^2 + b^2), as one entry on the tape.
Tensor hypotenuse(const Tensor& a, const Tensor& b);

/// 9. log(1 + exp(x)), right in value and gradient for any finite x.
Tensor safe_softplus(const Tensor& x);

/// 10. Normalises the last dimension with an epsilon of 1e-5, then scales and shifts it.
Tensor normalise_features(const Tensor& x, const Tensor& scale, const Tensor& shift);

/// 11. Attention in which position i sees only positions up to i. Each is [..., length, width].
Tensor attend_causally(const Tensor& query, const Tensor& key, const Tensor& value);

/// 12. A step that can be captured, and returns the mean of all the 0-dim tensors it has been
/// given.
TensorFunction running_mean();

}  // namespace course
