#pragma once

#include <deque>
#include <string_view>

#include "nn/src/extra/onnx/arithmetic.h"
#include "nn/src/extra/onnx/sizes.h"
#include "nn/src/extra/onnx/trace.h"

// The second and third stages of export: the traces are merged into one list of operations, and
// each of those is lowered to ONNX's nodes.

namespace spoolgrad::detail::onnx {

/// What all operations share.
struct Lowered {
  Graph graph;
  SizeFormulas formulas{graph};
  /// The dynamic sizes of each trace, for errors: "batch = 3".
  std::vector<std::string> labels;
};

/// The same call in all traces.
struct Operation {
  const Call& call() const { return *calls[0]; }
  Graph& graph() const { return lowered->graph; }
  int64_t rank() const { return std::ssize(shape); }
  [[noreturn]] void refuse(const std::string& problem) const;

  // Inputs. One that is an undefined tensor is null.
  bool has(size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Value& x() const { return inputs[0]->value; }
  Value input(size_t position, ScalarType type) const;
  /// In the dtype that arithmetic is done in, which every runtime has: int64, float32 or float64.
  Value wide(size_t position = 0) const;
  const Shape& shape_of(size_t position = 0) const { return inputs[position]->shape; }

  // Attributes that may follow the sizes.
  Size size(const char* attribute) const;
  Shape sizes(const char* attribute) const;
  Value number(const char* attribute, ScalarType type) const;
  // And those that may not.
  int64_t integer(const char* attribute) const { return fixed(size(attribute), attribute); }
  std::vector<int64_t> integers(const char* attribute) const;
  double real(const char* attribute) const;
  int64_t fixed(const Size& size, const char* what) const;

  // Sizes as values of the graph.
  Size constant(int64_t number) const { return Size(number, calls.size()); }
  Value scalar(const Size& size) const;
  Value scalar(int64_t number) const { return graph().scalar(number, kInt64); }
  Value list(const Shape& sizes) const;
  /// A vector of these scalars.
  Value list(const Values& scalars) const;
  Value ints(IntArrayRef numbers) const { return graph().list(numbers); }
  /// 0, 1, ..., count - 1, along a dimension that has `trailing` more after it.
  Value range(const Size& count, int64_t trailing = 0) const;
  /// `given`, which has the shape `from`, in the result's shape.
  Value reshaped(const Value& given, const Shape& from) const;
  /// `given`, broadcast to the result's shape.
  Value expanded(const Value& given) const { return node("Expand", {given, list(shape)}); }

  Lowered* lowered;
  /// One for each trace.
  std::vector<const Call*> calls;
  std::vector<const Operation*> inputs = {};
  Shape shape = {};
  /// Set once it is lowered.
  Value value = {};
};

ScalarType wide_dtype(ScalarType dtype);

struct Merged {
  std::deque<Operation> operations;
  /// Each after its inputs.
  std::vector<Operation*> order;
  std::vector<const Operation*> outputs;
};

/// What the outputs depend on. Throws unless that is the same in all traces.
Merged merge(const std::vector<Trace>& traces, Lowered& lowered);

/// Adds an operation's nodes. The result is converted to its dtype afterwards.
using Lowering = Value (*)(const Operation& operation);
using Lowerings = std::map<std::string_view, Lowering>;

/// By kind; null if there is none.
Lowering find_lowering(std::string_view kind);

Value lower_formula(const Operation& op);
Lowerings shape_lowerings();
Lowerings index_lowerings();
Lowerings reduction_lowerings();
Lowerings layer_lowerings();
Lowerings spatial_lowerings();

/// With keepdims. Over no axes it is `x`.
Value reduce(const char* type, const Value& x, IntArrayRef axes);
Value count_to(const Value& end);
Value shape_of(const Value& x);
/// A size of 0 means 0 here, where by default ONNX would copy the input's.
Value reshape(const Value& x, const Value& sizes);
Value flattened(const Value& x);
Value unsqueeze(const Value& x, IntArrayRef axes);
Value transpose(const Value& x, int64_t rank, int64_t dim0, int64_t dim1);
Value gather(const Value& x, int64_t axis, const Value& indices);
/// From `first` up to but not including `last`.
std::vector<int64_t> axes_from(int64_t first, int64_t last);

}  // namespace spoolgrad::detail::onnx
