#pragma once

#include <spoolgrad/nn/data/example.h>

#include <string>

#include "common/training.h"

namespace examples {

/// The uint8 images [N, 28, 28] and int64 labels [N] of MNIST or Fashion-MNIST in `folder`.
/// `part` is "train" or "t10k". The files may be gzipped.
spoolgrad::data::Example<> read_mnist(const std::string& folder, const std::string& part);

/// The same from --data, on --device. With --quick, only the first tenth.
spoolgrad::data::Example<> read_mnist(const Flags& flags, const std::string& part);

/// From such images to [N, 1, 28, 28], with values between 0 and 1.
spoolgrad::Tensor as_pictures(const spoolgrad::Tensor& images);

}  // namespace examples
