#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/scalar_type.h>
#include <spoolgrad/nn/detail/archives.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace spoolgrad::detail {
[[noreturn]] void fail_sampler(const char* operation);
}

namespace spoolgrad::data::samplers {

/// Decides which examples go into each batch of a loader.
template <class BatchRequest = std::vector<size_t>>
class Sampler {
 public:
  using BatchRequestType = BatchRequest;

  virtual ~Sampler() = default;

  /// Starts a pass, over `new_size` examples if that is given.
  virtual void reset(std::optional<size_t> new_size) = 0;
  /// The next indices, at most `batch_size` of them; nothing once the pass is over.
  virtual std::optional<BatchRequest> next(size_t batch_size) = 0;

  /// The position in the pass, for a loader's state. These throw unless a custom sampler overrides
  /// them.
  virtual void save(serialize::OutputArchive& /*archive*/) const { detail::fail_sampler("save"); }
  virtual void load(serialize::InputArchive& /*archive*/) { detail::fail_sampler("load"); }
};

/// The sampler's save() and load().
template <class BatchRequest>
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const Sampler<BatchRequest>& sampler) {
  sampler.save(archive);
  return archive;
}
template <class BatchRequest>
serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                    Sampler<BatchRequest>& sampler) {
  sampler.load(archive);
  return archive;
}

/// Each index once, in order.
class SequentialSampler : public Sampler<> {
 public:
  explicit SequentialSampler(size_t size);

  void reset(std::optional<size_t> new_size = std::nullopt) override;
  std::optional<std::vector<size_t>> next(size_t batch_size) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

  /// How many indices this pass has handed out.
  size_t index() const { return index_; }

 private:
  friend class RandomSampler;

  size_t size_ = 0;
  size_t index_ = 0;
};

/// Each index once, in a new random order for each pass: after the same seed, libtorch's.
class RandomSampler : public Sampler<> {
 public:
  /// The indices must fit `index_dtype`.
  explicit RandomSampler(int64_t size, ScalarType index_dtype = kInt64);
  /// With a separate generator, the order does not depend on what else is drawn.
  RandomSampler(int64_t size, Generator generator);

  void reset(std::optional<size_t> new_size = std::nullopt) override;
  std::optional<std::vector<size_t>> next(size_t batch_size) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

  /// How many indices this pass has handed out.
  size_t index() const { return positions_.index(); }

 private:
  void shuffle(int64_t size);

  ScalarType index_dtype_ = kInt64;
  Generator generator_;
  std::vector<int64_t> order_;
  SequentialSampler positions_{0};
};

}  // namespace spoolgrad::data::samplers
