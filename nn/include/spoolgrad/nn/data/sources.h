#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/nn/data/example.h>

#include <cstdint>
#include <optional>
#include <string>

namespace spoolgrad::data {

/// Two interleaved half circles, in random order: float32 points [count, 2] and their int64 labels,
/// 0 or 1. `noise` is the standard deviation of what is added to each coordinate.
Example<> make_moons(int64_t count, double noise = 0.1,
                     const std::optional<Generator>& generator = std::nullopt);

/// The tensor in an IDX file, the format of MNIST, with the file's dtype. It may be gzipped.
Tensor read_idx(const std::string& path);

/// The uint8 images [N, H, W] and int64 labels [N] in a folder laid out as MNIST's is. `part` is
/// "train" or "t10k". The files may be gzipped, and named like train-images.idx3-ubyte too.
Example<> read_mnist(const std::string& folder, const std::string& part);

}  // namespace spoolgrad::data
