#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/nn/data/example.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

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
  struct Pass;
  struct Place;

 public:
  /// What an Iterator equals once its pass is over.
  struct End {};

  /// One pass over the data. It must not outlive its Batches.
  class Iterator {
   public:
    Example<>& operator*();
    Example<>* operator->() { return &**this; }
    Iterator& operator++();
    bool operator==(End end) const;

   private:
    friend class Batches;
    explicit Iterator(const Batches& source) : source_(&source) {}
    void start();
    void enter_loop() const;
    void load(int64_t first_row);

    const Batches* source_;
    std::shared_ptr<Pass> pass_;
    int64_t end_row_ = 0;
    bool is_over_ = false;
    Example<> batch_;
  };

  /// What batches() makes. Throws unless the two tensors have as many rows.
  Batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size, BatchesOptions options);

  /// Starts a pass in a fresh order; or, after load_state_dict, goes on with the saved one.
  Iterator begin() const;
  End end() const { return {}; }

  /// The number of batches in a pass.
  int64_t size() const;

  /// The position in the data: the order of an unfinished pass, how many rows the loop has been
  /// given, and the generator in the options. Copies of a Batches share their place.
  OrderedDict<std::string, Tensor> state_dict() const;
  /// The next begin(), or a running loop, goes on from there. If it throws, nothing has changed.
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved) const;
  /// For the library's own use: whether the next loop resumes from a loaded position.
  bool& resume_flag() const;

 private:
  Generator own_generator() const;

  Example<> all_;
  int64_t batch_size_;
  BatchesOptions options_;
  std::shared_ptr<Place> place_;
};

/// Batches of `batch_size` rows of `inputs`, with the same rows of `targets`. Shuffled by default.
Batches batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                const BatchesOptions& options = {});

}  // namespace spoolgrad::data
