#pragma once

#include <spoolgrad/nn/data/example.h>
#include <spoolgrad/nn/detail/results_of.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad::data::transforms {
template <class Input, class Output>
class Transform;
}

namespace spoolgrad::detail {

template <class Batch>
inline constexpr bool kIsOptionalBatch = false;
template <class Batch>
inline constexpr bool kIsOptionalBatch<std::optional<Batch>> = true;

/// Whether a transform takes what is inside optional batches. An empty one then passes it by.
template <class Source, class Transform>
inline constexpr bool kMapsInside =
    std::is_same_v<typename Source::BatchType, std::optional<typename Transform::InputBatchType>>;

template <class Source, class Transform, class Output = typename Transform::OutputBatchType>
using MappedBatch =
    std::conditional_t<kMapsInside<Source, Transform>, std::optional<Output>, Output>;

/// Whether a transform changes each example by itself, not having overridden apply_batch().
template <class T>
concept MapsEachExample =
    std::is_same_v<decltype(&T::apply_batch),
                   decltype(&data::transforms::Transform<typename T::InputType,
                                                         typename T::OutputType>::apply_batch)>;

/// Whether to take each example through the transform before fetching the next.
template <class Source, class Transform>
concept MapsOneByOne = bool(Source::has_large_examples) && MapsEachExample<Transform>;

}  // namespace spoolgrad::detail

namespace spoolgrad::data::datasets {

template <class Source, class Transform>
class MapDataset;

/// Data that is fetched by the batch. `Self` is the class that derives from this.
template <class Self, class Batch = std::vector<Example<>>, class BatchRequest = ArrayRef<size_t>>
class BatchDataset {
 public:
  using SelfType = Self;
  using BatchType = Batch;
  using BatchRequestType = BatchRequest;
  /// Whether it takes no indices, and ends a pass with an empty optional; see StatefulDataset.
  static constexpr bool is_stateful =
      detail::kIsOptionalBatch<Batch> && !std::is_convertible_v<std::vector<size_t>, BatchRequest>;

  virtual ~BatchDataset() = default;

  /// The batch that a sampler has asked for.
  virtual Batch get_batch(BatchRequest request) = 0;
  /// The number of examples, if that is known.
  virtual std::optional<size_t> size() const = 0;

  /// A dataset that applies `transform` to the batches of this one, which is copied or moved there.
  template <class Transform>
  MapDataset<Self, Transform> map(Transform transform) const& {
    return {static_cast<const Self&>(*this), std::move(transform)};
  }
  template <class Transform>
  MapDataset<Self, Transform> map(Transform transform) && {
    return {static_cast<Self&&>(*this), std::move(transform)};
  }
};

/// Data that is fetched by the example. To write one, derive and override get() and size().
template <class Self, class SingleExample = Example<>>
class Dataset : public BatchDataset<Self, std::vector<SingleExample>> {
 public:
  using ExampleType = SingleExample;

  /// The example at a position.
  virtual ExampleType get(size_t index) = 0;

  std::vector<ExampleType> get_batch(ArrayRef<size_t> indices) override {
    return detail::results_of<ExampleType>(indices, [this](size_t at) { return get(at); });
  }
};

/// Data with no indices, whose get_batch() is asked for a number of examples by a StreamSampler.
template <class Self, class Batch = std::vector<Example<>>>
using StreamDataset = BatchDataset<Self, Batch, size_t>;

/// What map() returns.
template <class Source, class Transform>
class MapDataset
    : public BatchDataset<MapDataset<Source, Transform>, detail::MappedBatch<Source, Transform>,
                          typename Source::BatchRequestType> {
  static_assert(std::is_same_v<typename Source::BatchType, typename Transform::InputBatchType> ||
                    detail::kMapsInside<Source, Transform>,
                "map: the transform must take the dataset's type of batch, so put Stack last");

 public:
  using DatasetType = Source;
  using TransformType = Transform;
  using BatchRequestType = typename Source::BatchRequestType;
  using OutputBatchType = detail::MappedBatch<Source, Transform>;
  /// ImageFolder sets this, so that a batch of photos is never held at full size.
  static constexpr bool has_large_examples = detail::MapsOneByOne<Source, Transform>;

  MapDataset(Source source, Transform applied)
      : source_(std::move(source)), transform_(std::move(applied)) {}

  OutputBatchType get_batch(BatchRequestType request) override {
    if constexpr (has_large_examples) {
      return detail::results_of<typename Transform::OutputType>(request, [this](size_t at) {
        return std::move(transform_.apply_batch(source_.get_batch(at)).front());
      });
    } else if constexpr (detail::kMapsInside<Source, Transform>) {
      auto batch = source_.get_batch(std::move(request));
      if (!batch) return std::nullopt;
      return transform_.apply_batch(std::move(*batch));
    } else {
      return transform_.apply_batch(source_.get_batch(std::move(request)));
    }
  }
  std::optional<size_t> size() const override { return source_.size(); }
  /// Resets a stateful source.
  void reset() { source_.reset(); }

  /// The two parts.
  const Source& dataset() const { return source_; }
  const Transform& transform() const { return transform_; }

 private:
  Source source_;
  Transform transform_;
};

/// The method map(), as a function.
template <class Source, class Transform>
MapDataset<Source, Transform> map(Source source, Transform transform) {
  return {std::move(source), std::move(transform)};
}

/// The rows of one tensor. For inputs with targets, data::batches is simpler and quicker.
struct TensorDataset : Dataset<TensorDataset, TensorExample> {
  explicit TensorDataset(Tensor rows);
  /// The tensors are stacked.
  explicit TensorDataset(const std::vector<Tensor>& rows);

  TensorExample get(size_t index) override;
  std::optional<size_t> size() const override;

  /// Each row is an example.
  Tensor tensor;
};

/// MNIST, or data in its format such as Fashion-MNIST, from the files that read_mnist() accepts.
class MNIST : public Dataset<MNIST> {
 public:
  /// Which of the two sets to read.
  enum class Mode : uint8_t { kTrain, kTest };

  /// Reads all of one set from the folder `root`.
  explicit MNIST(const std::string& root, Mode mode = Mode::kTrain);

  Example<> get(size_t index) override;
  std::optional<size_t> size() const override;

  /// Whether this is the training set.
  bool is_train() const { return mode_ == Mode::kTrain; }
  /// All images, as float32 [N, 1, 28, 28] from 0 to 1, and all their int64 labels.
  const Tensor& images() const { return all_.data; }
  const Tensor& targets() const { return all_.target; }

 private:
  Mode mode_;
  Example<> all_;
};

}  // namespace spoolgrad::data::datasets

namespace spoolgrad::data {
/// The two base classes are in `data` too.
using datasets::BatchDataset;
using datasets::Dataset;
}  // namespace spoolgrad::data
