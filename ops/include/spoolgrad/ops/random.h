#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

// Random tensors. On the CPU, after the same seed, they hold the numbers that PyTorch gives. Each
// function draws from `generator`, or from the device's default generator if it is given none.

namespace spoolgrad {

/// Uniform on [0, 1). The parts of a complex number are drawn independently.
Tensor rand(IntArrayRef size, TensorOptions options = {});
Tensor rand(IntArrayRef size, const std::optional<Generator>& generator,
            TensorOptions options = {});
Tensor& rand_out(Tensor& out, IntArrayRef size,
                 const std::optional<Generator>& generator = std::nullopt);
Tensor rand_like(const Tensor& self, TensorOptions options = {});
Tensor rand_like(const Tensor& self, const std::optional<Generator>& generator,
                 TensorOptions options = {});
Tensor& rand_like_out(Tensor& out, const Tensor& self,
                      const std::optional<Generator>& generator = std::nullopt);

/// Normal, with mean 0 and variance 1. Each part of a complex number has half that variance.
Tensor randn(IntArrayRef size, TensorOptions options = {});
Tensor randn(IntArrayRef size, const std::optional<Generator>& generator,
             TensorOptions options = {});
Tensor& randn_out(Tensor& out, IntArrayRef size,
                  const std::optional<Generator>& generator = std::nullopt);
Tensor randn_like(const Tensor& self, TensorOptions options = {});
Tensor randn_like(const Tensor& self, const std::optional<Generator>& generator,
                  TensorOptions options = {});
Tensor& randn_like_out(Tensor& out, const Tensor& self,
                       const std::optional<Generator>& generator = std::nullopt);

/// Whole numbers from `low` (or 0) up to but not including `high`; by default int64.
Tensor randint(int64_t high, IntArrayRef size, TensorOptions options = {});
Tensor randint(int64_t high, IntArrayRef size, const std::optional<Generator>& generator,
               TensorOptions options = {});
Tensor randint(int64_t low, int64_t high, IntArrayRef size, TensorOptions options = {});
Tensor randint(int64_t low, int64_t high, IntArrayRef size,
               const std::optional<Generator>& generator, TensorOptions options = {});
Tensor& randint_out(Tensor& out, int64_t high, IntArrayRef size,
                    const std::optional<Generator>& generator = std::nullopt);
Tensor& randint_out(Tensor& out, int64_t low, int64_t high, IntArrayRef size,
                    const std::optional<Generator>& generator = std::nullopt);

/// The same with the shape, dtype and device of `self`.
Tensor randint_like(const Tensor& self, int64_t high, TensorOptions options = {});
Tensor randint_like(const Tensor& self, int64_t high, const std::optional<Generator>& generator,
                    TensorOptions options = {});
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, TensorOptions options = {});
Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    const std::optional<Generator>& generator, TensorOptions options = {});
Tensor& randint_like_out(Tensor& out, const Tensor& self, int64_t high,
                         const std::optional<Generator>& generator = std::nullopt);
Tensor& randint_like_out(Tensor& out, const Tensor& self, int64_t low, int64_t high,
                         const std::optional<Generator>& generator = std::nullopt);

/// The numbers 0 to n - 1, shuffled; by default int64.
Tensor randperm(int64_t n, TensorOptions options = {});
Tensor randperm(int64_t n, const std::optional<Generator>& generator, TensorOptions options = {});
Tensor& randperm_out(Tensor& out, int64_t n,
                     const std::optional<Generator>& generator = std::nullopt);

/// Normal, with the given means and standard deviations. As in PyTorch their gradients are zero;
/// to learn them, write `mean + std * randn_like(mean)`.
Tensor normal(const Tensor& mean, double std = 1,
              const std::optional<Generator>& generator = std::nullopt);
Tensor normal(double mean, const Tensor& std,
              const std::optional<Generator>& generator = std::nullopt);
Tensor normal(const Tensor& mean, const Tensor& std,
              const std::optional<Generator>& generator = std::nullopt);
Tensor normal(double mean, double std, IntArrayRef size,
              const std::optional<Generator>& generator = std::nullopt, TensorOptions options = {});
Tensor& normal_out(Tensor& out, const Tensor& mean, double std = 1,
                   const std::optional<Generator>& generator = std::nullopt);
Tensor& normal_out(Tensor& out, double mean, const Tensor& std,
                   const std::optional<Generator>& generator = std::nullopt);
Tensor& normal_out(Tensor& out, const Tensor& mean, const Tensor& std,
                   const std::optional<Generator>& generator = std::nullopt);
Tensor& normal_out(Tensor& out, double mean, double std, IntArrayRef size,
                   const std::optional<Generator>& generator = std::nullopt);

/// Ones, with the probabilities in `self`, and zeros otherwise.
Tensor bernoulli(const Tensor& self, const std::optional<Generator>& generator = std::nullopt);
Tensor& bernoulli_out(Tensor& out, const Tensor& self,
                      const std::optional<Generator>& generator = std::nullopt);
/// A tensor like `self` that holds ones with probability `p`, and zeros otherwise.
Tensor bernoulli(const Tensor& self, double p,
                 const std::optional<Generator>& generator = std::nullopt);
Tensor bernoulli(const Tensor& self, const Tensor& p,
                 const std::optional<Generator>& generator = std::nullopt);
Tensor& bernoulli_out(Tensor& out, const Tensor& self, double p,
                      const std::optional<Generator>& generator = std::nullopt);
Tensor& bernoulli_out(Tensor& out, const Tensor& self, const Tensor& p,
                      const std::optional<Generator>& generator = std::nullopt);

/// For a vector of weights, or each row of a matrix, `num_samples` positions drawn in proportion.
Tensor multinomial(const Tensor& self, int64_t num_samples, bool replacement = false,
                   const std::optional<Generator>& generator = std::nullopt);
Tensor& multinomial_out(Tensor& out, const Tensor& self, int64_t num_samples,
                        bool replacement = false,
                        const std::optional<Generator>& generator = std::nullopt);

}  // namespace spoolgrad
