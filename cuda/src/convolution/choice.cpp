#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "core/src/dtypes.h"
#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/runtime.h"
#include "ops/src/kernels/run.h"

// Which algorithm runs a convolution: a fixed function of the shapes, or under set_benchmark the
// one that was fastest when those shapes first came.

namespace spoolgrad::cuda {
namespace {

using kernels::Convolution;

enum class Algorithm : uint8_t { kDirect, kProducts };

/// Unfolding copies each element for every tap, which pays only if many outputs then use it.
Algorithm fixed_choice(const Convolution& shape) {
  const bool thin = shape.outputs < 8 || shape.outputs * shape.depth() <= 128;
  return thin && !is_pointwise(shape) ? Algorithm::kDirect : Algorithm::kProducts;
}

void run_algorithm(Algorithm algorithm, const Convolution& shape, Pointers data) {
  detail::dispatch<float, double, Half, BFloat16>(
      "convolution", shape.dtype, [&]<class T>(std::type_identity<T>) {
        const ConvolutionData<T> operands{data.get<T>(0), data.get<T>(1), data.get<T>(2),
                                          data.get<T>(3)};
        if (algorithm == Algorithm::kDirect) return convolve_directly(shape, operands);
        if (is_pointwise(shape)) return convolve_pointwise(shape, operands);
        convolve_by_unfolding(shape, operands);
      });
}

/// A moment in the stream.
class Event {
 public:
  Event() { SPOOLGRAD_CUDA_CHECK(cudaEventCreate(&event_)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  void record() const { SPOOLGRAD_CUDA_CHECK(cudaEventRecord(event_, stream())); }
  /// Waits for this event.
  float milliseconds_since(const Event& start) const {
    float milliseconds = 0;
    SPOOLGRAD_CUDA_CHECK(cudaEventSynchronize(event_));
    SPOOLGRAD_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start.event_, event_));
    return milliseconds;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

/// The trials write the call's own result. That is always a new tensor: backward adds a gradient to
/// .grad() only afterwards.
Algorithm time_algorithms(const Convolution& shape, Pointers data) {
  constexpr int kTrials = 3;  // the first also pays for loading code and allocating scratch
  const Event start;
  const Event end;
  const auto best_time = [&](Algorithm algorithm) {
    float best = std::numeric_limits<float>::infinity();
    for (int trial = 0; trial < kTrials; ++trial) {
      start.record();
      run_algorithm(algorithm, shape, data);
      end.record();
      best = std::min(best, end.milliseconds_since(start));
    }
    return best;
  };
  const float direct = best_time(Algorithm::kDirect);
  return direct <= best_time(Algorithm::kProducts) ? Algorithm::kDirect : Algorithm::kProducts;
}

/// All that may change which algorithm is fastest.
std::vector<int64_t> key_of(const Convolution& s) {
  std::vector<int64_t> key = {current_device().index(), allow_tf32(), s.computed};
  key.insert(key.end(), {static_cast<int64_t>(s.dtype), s.batch, s.groups, s.inputs, s.outputs});
  for (const kernels::Slide& a : {s.rows, s.columns}) {
    key.insert(key.end(), {a.input, a.output, a.taps, a.stride, a.padding, a.dilation});
  }
  return key;
}

Algorithm choose(const Convolution& shape, Pointers data) {
  if (!benchmark()) return fixed_choice(shape);
  constexpr size_t kMaxShapes = 1 << 16;
  // Never destroyed, as static tensors may outlive them.
  static auto& winners = *new std::map<std::vector<int64_t>, Algorithm>;
  static auto& mutex = *new std::mutex;
  const std::vector<int64_t> key = key_of(shape);
  std::unique_lock lock(mutex);
  if (const auto known = winners.find(key); known != winners.end()) return known->second;
  lock.unlock();
  // Nothing runs while a graph is being made, so nothing can be timed.
  if (is_capturing()) return fixed_choice(shape);
  const Algorithm fastest = time_algorithms(shape, data);
  lock.lock();
  if (winners.size() >= kMaxShapes) winners.clear();
  return winners.try_emplace(key, fastest).first->second;  // another thread may have been first
}

}  // namespace

template <>
void run(const Convolution& kernel, Pointers data) {
  run_algorithm(choose(kernel, data), kernel, data);
}

}  // namespace spoolgrad::cuda
