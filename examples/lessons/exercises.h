#pragma once

// What the exercises ask for. Each is defined twice, in exercises/ and in solutions/.

#include <spoolgrad/spoolgrad.h>

#include <cstdint>
#include <functional>

namespace course {

using namespace spoolgrad;
using TensorFunction = std::function<Tensor(const Tensor&)>;

/// 1. Each run of `width` neighbours in a 1-d signal as a row of a matrix, which is a view of it.
Tensor windows(const Tensor& signal, int64_t width);

/// 2. One step of gradient descent: moves `weight` by -rate times the gradient of loss_of(weight).
void descend(Tensor& weight, const TensorFunction& loss_of, double rate);

/// 3. From the gradient of a broadcast result, that of an input which had these sizes.
Tensor unbroadcast(const Tensor& gradient, IntArrayRef sizes);

/// 4. (tanh(3 x) + 1) / 2, making no more than two tensors.
Tensor soft_switch(const Tensor& x);

/// 5. sqrt(a^2 + b^2), as one entry on the tape.
Tensor hypotenuse(const Tensor& a, const Tensor& b);

/// 6. log(1 + exp(x)), right in value and gradient for any finite x.
Tensor safe_softplus(const Tensor& x);

/// 7. Attention in which position i sees only positions up to i. Each is [..., length, width].
Tensor attend_causally(const Tensor& query, const Tensor& key, const Tensor& value);

/// 8. A step that can be captured, and returns the mean of all the 0-dim tensors it has been given.
TensorFunction running_mean();

}  // namespace course
