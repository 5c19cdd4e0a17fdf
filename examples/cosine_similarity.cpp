// Which vectors point the same way? The cosine of the angle between two vectors is the dot product
// of their unit vectors, so one matrix product compares every row with every other.

#include <spoolgrad/spoolgrad.h>

#include <iostream>

namespace sg = spoolgrad;
using sg::Tensor;

namespace {

/// Each row divided by its length. The clamp keeps a row of zeros from becoming 0 * infinity.
Tensor unit_rows(const Tensor& x) {
  const Tensor squared_lengths = x.square().sum(1, /*keepdim=*/true);  // [rows, 1] broadcasts
  return x * sg::rsqrt(squared_lengths.clamp_min(1e-24));
}

/// A row for each label, with a 1 in that label's column: result[i][labels[i]] = 1.
Tensor one_hot_rows(const Tensor& labels, int64_t classes) {
  return sg::zeros({labels.size(0), classes}).scatter_(1, labels.unsqueeze(1), 1);
}

}  // namespace

int main() try {
  // Six noisy samples from three directions in 32 dimensions, each at a length of its own.
  sg::manual_seed(0);
  const Tensor labels = sg::tensor({0, 0, 1, 1, 2, 2});
  const Tensor one_hot = one_hot_rows(labels, 3);
  const Tensor directions = sg::randn({3, 32});
  const Tensor noisy = one_hot.matmul(directions) + 0.2 * sg::randn({6, 32});
  const Tensor samples = noisy * sg::tensor({1, 100, 5, 20, 3, 50}).unsqueeze(1);

  const Tensor units = unit_rows(samples);
  const Tensor similarity = units.matmul(units.t());
  sg::set_print_options({.precision = 2, .sci_mode = false});
  std::cout << "One-hot labels:\n" << one_hot << "\n\nCosine similarity:\n" << similarity << '\n';

  // Every vector points its own way, whatever its length.
  sg::assert_close(similarity.diagonal(), sg::ones({6}));

  // The same product on the one-hot rows is 1 where two labels agree. Those are the similar pairs.
  const Tensor same_label = one_hot.matmul(one_hot.t());
  sg::assert_close((similarity >= 0.9).to(sg::kFloat32), same_label);
  std::cout << "\nThe similarity reaches 0.9 exactly where the labels agree.\n";
} catch (const sg::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
