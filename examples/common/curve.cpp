#include "common/curve.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <utility>

#include "common/plot.h"

namespace examples {
namespace {

constexpr int64_t kMostSums = 512;
constexpr int64_t kMostColumns = 64;

int64_t divide_up(int64_t count, int64_t by) { return count / by + (count % by != 0 ? 1 : 0); }

/// How many steps each sum covers, in a run of `steps`.
int64_t stretch_of(int64_t steps) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(divide_up(steps, kMostSums))));
}

}  // namespace

Curve::Curve(const std::string& log_dir, std::string measure)
    : measure_(std::move(measure)), sums_(kMostSums) {
  if (!log_dir.empty()) writer_.emplace(log_dir);
}

void Curve::add(double value) {
  const int64_t stretch = stretch_of(steps_ + 1);
  if (stretch != stretch_of(steps_)) {
    for (int64_t i = 0; i < kMostSums; ++i) {
      sums_[i] = i < kMostSums / 2 ? sums_[2 * i] + sums_[2 * i + 1] : 0;
    }
  }
  sums_[steps_++ / stretch] += value;
  if (writer_) writer_->add_scalar(measure_, value, steps_);
}

void Curve::finish() {
  if (writer_) writer_->close();
  if (steps_ == 0) return;

  const int64_t stretch = stretch_of(steps_);
  const int64_t used = divide_up(steps_, stretch);
  std::vector<double> means(std::min(used, kMostColumns));
  for (int64_t column = 0; column < std::ssize(means); ++column) {
    const int64_t first = column * used / std::ssize(means);
    const int64_t end = (column + 1) * used / std::ssize(means);
    for (int64_t i = first; i < end; ++i) means[column] += sums_[i];
    means[column] /= static_cast<double>(std::min(end * stretch, steps_) - first * stretch);
  }
  const std::string last = steps_ > 1 ? std::to_string(steps_) : "";
  std::printf("\n%s\n", plot(measure_, means, "step 1", last).c_str());
}

spoolgrad::nn::StateDict Curve::state_dict() const {
  return {{"steps", spoolgrad::tensor(steps_)},
          {"sums", spoolgrad::tensor(sums_, spoolgrad::kFloat64)}};
}

void Curve::load_state_dict(const spoolgrad::nn::StateDict& state) {
  const auto steps = state["steps"].item<int64_t>();
  std::vector<double> sums = state["sums"].to_vector<double>();
  SPOOLGRAD_CHECK(steps >= 0 && steps < INT64_MAX / 4 && std::ssize(sums) == kMostSums,
                  "the saved curve is damaged");
  steps_ = steps;
  sums_ = std::move(sums);
}

}  // namespace examples
