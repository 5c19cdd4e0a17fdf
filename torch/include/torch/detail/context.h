// libtorch's settings, and its questions about the machine.
#pragma once

#include <torch/detail/namespaces.h>

namespace c10 {

/// What globalContext() returns. Results are deterministic unless convolutions are benchmarked, so
/// asking for determinism turns that off. One switch allows TF32 in products and convolutions, so
/// it is on only while both are allowed.
class Context {
 public:
  bool benchmarkCuDNN() const { return is_deterministic() ? benchmark_ : cuda::benchmark(); }
  bool deterministicCuDNN() const { return deterministic_convolutions_; }
  bool deterministicAlgorithms() const { return deterministic_algorithms_; }
  bool deterministicAlgorithmsWarnOnly() const { return warn_only_; }
  bool allowTF32CuBLAS() const { return tf32_convolutions_ ? cuda::allow_tf32() : tf32_products_; }
  bool allowTF32CuDNN() const { return tf32_convolutions_; }

  void setBenchmarkCuDNN(bool enabled) { set(benchmark_, enabled); }
  void setDeterministicCuDNN(bool enabled) { set(deterministic_convolutions_, enabled); }
  void setDeterministicAlgorithms(bool enabled, bool warn_only) {
    set(deterministic_algorithms_, enabled);
    warn_only_ = warn_only;
  }
  void setAllowTF32CuBLAS(bool allowed) { set(tf32_products_, allowed); }
  void setAllowTF32CuDNN(bool allowed) { set(tf32_convolutions_, allowed); }
  void setFloat32MatmulPrecision(const std::string& precision) {
    SPOOLGRAD_REQUIRE(precision == "highest" || precision == "high" || precision == "medium",
                      "setFloat32MatmulPrecision", "\"", precision,
                      "\" is none of highest, high and medium");
    setAllowTF32CuBLAS(precision != "highest");
  }

  /// These allow libraries that spoolgrad never uses.
  bool userEnabledCuDNN() const { return cudnn_; }
  bool userEnabledMkldnn() const { return mkldnn_; }
  void setUserEnabledCuDNN(bool allowed) { cudnn_ = allowed; }
  void setUserEnabledMkldnn(bool allowed) { mkldnn_ = allowed; }

  /// False, which means that it cannot be done: spoolgrad changes no floating-point mode.
  static bool setFlushDenormal(bool /*enabled*/) { return false; }

  static bool hasCUDA() { return cuda::is_available(); }
  static bool hasCuDNN() { return false; }
  static bool hasMPS() { return false; }
  static Generator defaultGenerator(Device device) { return default_generator(device); }

 private:
  bool is_deterministic() const { return deterministic_convolutions_ || deterministic_algorithms_; }

  void set(bool& setting, bool value) {
    // The program may have used spoolgrad's own switches since.
    benchmark_ = benchmarkCuDNN();
    tf32_products_ = allowTF32CuBLAS();
    setting = value;
    cuda::set_benchmark(benchmark_ && !is_deterministic());
    cuda::set_allow_tf32(tf32_products_ && tf32_convolutions_);
  }

  bool benchmark_ = false;
  bool deterministic_convolutions_ = false;
  bool deterministic_algorithms_ = false;
  bool warn_only_ = false;
  bool tf32_products_ = false;
  bool tf32_convolutions_ = true;
  bool cudnn_ = true;
  bool mkldnn_ = true;
};

inline Context& globalContext() {
  static Context context;
  return context;
}

/// The older names of cuda::is_available() and cuda::device_count().
inline bool hasCUDA() { return cuda::is_available(); }
inline size_t getNumGPUs() { return cuda::device_count(); }

/// What spoolgrad is never built with.
inline bool hasMPS() { return false; }
inline bool hasMKL() { return false; }
inline bool hasMKLDNN() { return false; }
inline bool hasOpenMP() { return false; }

inline std::string show_config() { return build_info(); }

/// libtorch's spelling of make_generator(seed).
struct CPUGeneratorImpl;
inline constexpr uint64_t default_rng_seed_val = 67280421310721;
template <std::same_as<CPUGeneratorImpl> Kind>
Generator make_generator(uint64_t seed = default_rng_seed_val) {
  return spoolgrad::make_generator(seed);
}
using spoolgrad::make_generator;

}  // namespace c10

namespace torch::mps {
inline bool is_available() { return false; }
}  // namespace torch::mps

namespace torch::xpu {
using mps::is_available;
}

namespace at::detail {
/// make_generator() and default_generator().
inline Generator createCPUGenerator(uint64_t seed = default_rng_seed_val) {
  return make_generator(seed);
}
inline Generator getDefaultCPUGenerator() { return default_generator(); }
}  // namespace at::detail

// c10::cuda is spoolgrad::cuda.
namespace spoolgrad::cuda::CUDACachingAllocator {
inline void emptyCache() { empty_cache(); }
}  // namespace spoolgrad::cuda::CUDACachingAllocator
