#pragma once

#include <spoolgrad/core/tensor.h>

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// An ONNX graph under construction.

namespace spoolgrad::detail::onnx {

class Graph;

/// A tensor in the graph. A plain number is one too, and takes the dtype of what it meets.
struct Value {
  /// Tells the formulas that it is not complex.
  using Element = float;

  Value() = default;
  template <class T>
  requires std::is_arithmetic_v<T> Value(T plain) : number(plain) {}
  Value(Graph* owner, std::string given_name, ScalarType type)
      : graph(owner), name(std::move(given_name)), dtype(type) {}

  Value to(ScalarType other) const;

  Graph* graph = nullptr;
  /// Empty for an optional input that is left out.
  std::string name;
  ScalarType dtype = kFloat64;
  /// If it is a constant with no dimensions.
  std::optional<Scalar> number;
};
using Values = std::vector<Value>;

struct NodeAttribute {
  std::string name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<std::string>> value;
};

struct Node {
  std::string type;
  std::vector<std::string> inputs, outputs;
  /// Encoded already, so that they can be compared.
  std::string attributes;
  /// Of the first output.
  ScalarType dtype;
};

/// An input or an output of the graph. A dimension is a size, or else a name.
struct Port {
  Value value;
  std::vector<std::variant<int64_t, std::string>> dims;
};

class Graph {
 public:
  /// Adds a node, unless it has one that is the same. There is an output for each dtype.
  Values add(const std::string& type, const Values& given,
             const std::vector<NodeAttribute>& attributes, const std::vector<ScalarType>& dtypes);

  /// `name` is made unique.
  Value weight(const std::string& name, const Tensor& values);
  /// A constant with no dimensions, and an int64 vector.
  Value scalar(const Scalar& number, ScalarType dtype);
  Value list(IntArrayRef numbers);

  Value cast(const Value& value, ScalarType dtype);
  /// What was converted to give `value`, if that lost nothing; or else `value`.
  Value uncast(const Value& value) const;

  /// Takes a name, or the first free one like it.
  std::string unique(const std::string& name);
  /// Drops what the outputs do not need.
  void prune();

  std::vector<Port> inputs, outputs;
  std::vector<Node> nodes;
  std::vector<std::pair<std::string, Tensor>> weights;
  /// The module that new nodes are named after.
  std::string scope;

 private:
  std::map<std::string, int64_t> uses_of_name_;
  std::map<std::string, Values> known_;
  std::map<std::string, Value> cast_from_;
};

/// A node with one output, which has the dtype of the first input unless one is given.
Value node(const std::string& type, const Values& inputs,
           const std::vector<NodeAttribute>& attributes = {}, std::optional<ScalarType> dtype = {});

// These three are in model_file.cpp.

/// ONNX's number for a dtype.
int64_t dtype_number(ScalarType dtype);
std::string encode(const std::vector<NodeAttribute>& attributes);
/// Replaces the file atomically.
void write_model(const Graph& graph, const std::string& path);

}  // namespace spoolgrad::detail::onnx
