#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/nn/data/example.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>

namespace spoolgrad::data {

/// Whether each pass draws a new order, from which generator, and whether a short last batch is
/// left out.
struct BatchesOptions {
  SPOOLGRAD_ARG(bool, shuffle) = true;
  SPOOLGRAD_ARG(bool, drop_last) = false;
  SPOOLGRAD_ARG(std::optional<Generator>, generator);
};

/// The rows of two tensors, a few at a time: `for (auto [x, y] : batches)`. Each batch is a copy,
/// on the device of its tensor, so writing to it leaves the data as it was.
class Batches {
 public:
  /// What an Iterator equals once its pass is over.
  struct End {};

  /// One pass over the data. It must not outlive its Batches.
  class Iterator {
   public:
    Example<>& operator*() { return batch_; }
    Example<>* operator->() { return &batch_; }
    Iterator& operator++();
    bool operator==(End /*end*/) const { return index_ >= source_->size(); }

   private:
    friend class Batches;
    Iterator(const Batches& source, Tensor order);
    void load();

    const Batches* source_;
    Tensor order_;
    int64_t index_ = 0;
    Example<> batch_;
  };

  /// What batches() makes. Throws unless the two tensors have as many rows.
  Batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size, BatchesOptions options);

  /// Starts a pass, in a fresh order.
  Iterator begin() const;
  End end() const { return {}; }

  /// The number of batches in a pass.
  int64_t size() const;

 private:
  Example<> all_;
  int64_t batch_size_;
  BatchesOptions options_;
};

/// Batches of `batch_size` rows of `inputs`, with the same rows of `targets`. Shuffled by default.
Batches batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                const BatchesOptions& options = {});

}  // namespace spoolgrad::data
