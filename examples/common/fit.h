#pragma once

#include <spoolgrad/nn/data/batches.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <functional>

#include "common/training.h"

namespace examples {

using LossOfBatch =
    std::function<spoolgrad::Tensor(const spoolgrad::Tensor& x, const spoolgrad::Tensor& y)>;

/// Runs the epochs with a replayed step, and a learning rate that falls to zero along a cosine.
/// moons.cpp and fashion_mnist.cpp spell such a loop out.
void fit(const Flags& flags, spoolgrad::nn::Module& model, spoolgrad::optim::Optimizer& optimizer,
         const spoolgrad::data::Batches& batches, const LossOfBatch& loss_of);

}  // namespace examples
