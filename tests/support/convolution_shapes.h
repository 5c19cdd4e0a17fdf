#pragma once

#include <spoolgrad/core/array_ref.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace spoolgrad::test {

/// The sizes of a conv2d. `inputs` and `outputs` are the channels of one group.
struct ConvolutionShape {
  using Pair = std::array<int64_t, 2>;

  int64_t batch, groups, inputs, outputs;
  Pair image, taps;
  Pair stride = {1, 1}, padding = {0, 0}, dilation = {1, 1};

  std::vector<int64_t> image_sizes() const { return {batch, groups * inputs, image[0], image[1]}; }
  std::vector<int64_t> weight_sizes() const { return {groups * outputs, inputs, taps[0], taps[1]}; }
  std::string describe() const {
    return str(IntArrayRef({batch, groups, inputs, outputs}), IntArrayRef(image), IntArrayRef(taps),
               IntArrayRef(stride), IntArrayRef(padding), IntArrayRef(dilation));
  }
};

/// The image is at most `most_slack` larger than it must be. Some shapes have many small groups.
inline ConvolutionShape random_shape(std::mt19937& random, int64_t most_channels,
                                     int64_t most_slack) {
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  ConvolutionShape s{up_to(3), up_to(3), up_to(up_to(most_channels)), up_to(up_to(most_channels)),
                     {},       {}};
  if (up_to(4) == 1) s = {s.batch, up_to(most_channels), up_to(up_to(2)), up_to(up_to(2)), {}, {}};
  for (const int d : {0, 1}) {
    s.taps[d] = up_to(4);
    s.stride[d] = up_to(up_to(5));
    s.dilation[d] = up_to(up_to(5));
    s.padding[d] = up_to(up_to(6)) - 1;
    const int64_t least = (s.taps[d] - 1) * s.dilation[d] + 1 - 2 * s.padding[d];
    s.image[d] = std::max<int64_t>(least, 1) + up_to(up_to(most_slack)) - 1;
  }
  return s;
}

}  // namespace spoolgrad::test
