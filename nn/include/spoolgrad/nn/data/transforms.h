#pragma once

#include <spoolgrad/nn/data/example.h>
#include <spoolgrad/nn/detail/results_of.h>

#include <functional>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// What Normalize does, whatever the type of the target.
void check_normalize(ArrayRef<double> mean, ArrayRef<double> stddev);
Tensor per_channel(ArrayRef<double> values);
Tensor normalize_channels(const Tensor& input, const Tensor& mean, const Tensor& stddev);

/// The function of a transform that is made of one.
template <class Input, class Output>
class HeldFunction {
 public:
  using FunctionType = std::function<Output(Input)>;

 protected:
  void hold(const char* transform, FunctionType body) {
    SPOOLGRAD_REQUIRE(body, transform, "the function is empty");
    body_ = std::move(body);
  }
  Output call(Input given) const { return body_(std::move(given)); }

 private:
  FunctionType body_;
};

}  // namespace spoolgrad::detail

// What a dataset's map() takes. Each worker of a loader has a copy of its own.

namespace spoolgrad::data::transforms {

/// Turns one kind of batch into another.
template <class InputBatch, class OutputBatch>
class BatchTransform {
 public:
  using InputBatchType = InputBatch;
  using OutputBatchType = OutputBatch;

  virtual ~BatchTransform() = default;
  /// The changed batch.
  virtual OutputBatch apply_batch(InputBatch batch) = 0;
};

/// Changes each example of a batch. To write one, derive and override apply().
template <class Input, class Output>
class Transform : public BatchTransform<std::vector<Input>, std::vector<Output>> {
 public:
  using InputType = Input;
  using OutputType = Output;

  /// The changed example.
  virtual Output apply(Input example) = 0;

  std::vector<Output> apply_batch(std::vector<Input> batch) override {
    return detail::results_of<Output>(batch, [this](Input one) { return apply(std::move(one)); });
  }
};

/// Changes the tensor of each example, and leaves its target. Derive and override operator().
template <class Target = Tensor>
class TensorTransform : public Transform<Example<Tensor, Target>, Example<Tensor, Target>> {
 public:
  using E = Example<Tensor, Target>;

  /// The changed tensor.
  virtual Tensor operator()(Tensor input) = 0;

  E apply(E example) override {
    example.data = (*this)(std::move(example.data));
    return example;
  }
};

/// A BatchTransform made of a function.
template <class Input, class Output = Input>
struct BatchLambda : BatchTransform<Input, Output>, detail::HeldFunction<Input, Output> {
  explicit BatchLambda(typename detail::HeldFunction<Input, Output>::FunctionType body) {
    this->hold("BatchLambda", std::move(body));
  }
  Output apply_batch(Input given) override { return this->call(std::move(given)); }
};

/// A Transform made of a function.
template <class Input, class Output = Input>
struct Lambda : Transform<Input, Output>, detail::HeldFunction<Input, Output> {
  explicit Lambda(typename detail::HeldFunction<Input, Output>::FunctionType body) {
    this->hold("Lambda", std::move(body));
  }
  Output apply(Input given) override { return this->call(std::move(given)); }
};

/// A TensorTransform made of a function.
template <class Target = Tensor>
struct TensorLambda : TensorTransform<Target>, detail::HeldFunction<Tensor, Tensor> {
  explicit TensorLambda(detail::HeldFunction<Tensor, Tensor>::FunctionType body) {
    this->hold("TensorLambda", std::move(body));
  }
  Tensor operator()(Tensor given) override { return this->call(std::move(given)); }
};

/// `(image - mean) / stddev` for images [C, H, W], with a number for each channel or one for all.
/// A uint8 image is refused if the numbers are for values from 0 to 1.
template <class Target = Tensor>
struct Normalize : TensorTransform<Target> {
  Normalize(ArrayRef<double> means, ArrayRef<double> deviations)
      : mean(detail::per_channel(means)), stddev(detail::per_channel(deviations)) {
    detail::check_normalize(means, deviations);
  }

  Tensor operator()(Tensor input) override {
    return detail::normalize_channels(input, mean, stddev);
  }

  /// Each is float32 [C, 1, 1] or [1, 1, 1].
  Tensor mean, stddev;
};

/// Joins the examples of a batch into one T; and the same, made of a function.
template <class T, class Batch = std::vector<T>>
using Collation = BatchTransform<Batch, T>;
template <class T, class Batch = std::vector<T>>
using Collate = BatchLambda<Batch, T>;

/// Joins examples of one shape along a new first dimension. T is Example<> or TensorExample.
template <class T = Example<>>
struct Stack;

/// Stacks the inputs, and the targets.
template <>
struct Stack<Example<>> : Collation<Example<>> {
  Example<> apply_batch(std::vector<Example<>> examples) override;
};

/// Stacks the inputs.
template <>
struct Stack<TensorExample> : Collation<TensorExample> {
  TensorExample apply_batch(std::vector<TensorExample> examples) override;
};

}  // namespace spoolgrad::data::transforms
