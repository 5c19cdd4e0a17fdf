#pragma once

#include <spoolgrad/core/tensor.h>

#include <utility>

namespace spoolgrad::data {

/// An input and its target, or a batch of both. `auto [x, y] = example` takes it apart.
template <class Data = Tensor, class Target = Tensor>
struct Example {
  using DataType = Data;
  using TargetType = Target;

  Example() = default;
  Example(Data input, Target answer) : data(std::move(input)), target(std::move(answer)) {}

  Data data;
  Target target;
};

namespace example {
/// The Target of an example that has none.
using NoTarget = void;
}  // namespace example

/// An input alone. It converts to and from its data.
template <class Data>
struct Example<Data, example::NoTarget> {
  using DataType = Data;
  using TargetType = example::NoTarget;

  Example() = default;
  Example(Data input) : data(std::move(input)) {}

  operator Data&() { return data; }
  operator const Data&() const { return data; }

  Data data;
};

/// A tensor with no target.
using TensorExample = Example<Tensor, example::NoTarget>;

}  // namespace spoolgrad::data
