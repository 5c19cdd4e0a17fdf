#include <protozero/pbf_writer.hpp>

#include "core/src/output_file.h"
#include "nn/src/extra/onnx/graph.h"
#include "nn/src/extra/onnx/trace.h"
#include "nn/src/formats/tensor_bytes.h"

// The graph as protobuf. The numbers of the fields are those of onnx.proto.

namespace spoolgrad::detail::onnx {
namespace {

using protozero::pbf_writer;

constexpr int64_t kOurIrVersion = 8, kOurOpset = 18;
constexpr uint64_t kMaxFileBytes = INT32_MAX;  // protobuf's own limit

struct ModelField {
  enum : uint8_t { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kVersionOfOpset = 2 };
};
struct GraphField {
  enum : uint8_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
};
struct NodeField {
  enum : uint8_t { kInput = 1, kOutput = 2, kName = 3, kType = 4, kAttribute = 5 };
};
struct AttributeField {
  enum : uint8_t {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kInts = 8,
    kStrings = 9,
    kType = 20
  };
};
struct TensorField {
  enum : uint8_t { kDims = 1, kDtype = 2, kName = 8, kRawData = 9 };
};
/// ValueInfoProto, and the messages inside it.
struct PortField {
  enum : uint8_t {
    kName = 1,
    kType = 2,
    kTensor = 1,
    kDtype = 1,
    kShape = 2,
    kDim = 1,
    kSize = 1,
    kDimName = 2
  };
};

/// The start of a field whose `length` bytes will follow. So no weight is copied into a message.
std::string field_start(uint32_t field, uint64_t length) {
  std::string start;
  const auto wire_type = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
  protozero::add_varint_to_buffer(&start, field << 3U | wire_type);
  protozero::add_varint_to_buffer(&start, length);
  return start;
}

/// All of an initializer that comes before its elements.
std::string weight_start(const std::string& name, const Tensor& values) {
  std::string fields;
  pbf_writer message(fields);
  for (const int64_t size : values.sizes()) message.add_int64(TensorField::kDims, size);
  message.add_int64(TensorField::kDtype, dtype_number(values.dtype()));
  message.add_string(TensorField::kName, name);
  fields += field_start(TensorField::kRawData, values.nbytes());
  return field_start(GraphField::kInitializer, fields.size() + values.nbytes()) + fields;
}

std::string encode_node(const Node& each) {
  std::string fields;
  pbf_writer message(fields);
  for (const std::string& name : each.inputs) message.add_string(NodeField::kInput, name);
  for (const std::string& name : each.outputs) message.add_string(NodeField::kOutput, name);
  message.add_string(NodeField::kName, each.outputs[0]);
  message.add_string(NodeField::kType, each.type);
  return fields + each.attributes;
}

void add_port(pbf_writer& graph, uint32_t field, const Port& port) {
  // A writer leaves out an empty message, but an empty shape is that of a scalar.
  std::string dims;
  pbf_writer shape(dims);
  for (const auto& dim : port.dims) {
    pbf_writer message(shape, PortField::kDim);
    if (const auto* size = std::get_if<int64_t>(&dim)) message.add_int64(PortField::kSize, *size);
    if (const auto* name = std::get_if<std::string>(&dim))
      message.add_string(PortField::kDimName, *name);
  }
  pbf_writer message(graph, field);
  message.add_string(PortField::kName, port.value.name);
  pbf_writer type(message, PortField::kType);
  pbf_writer of_tensor(type, PortField::kTensor);
  of_tensor.add_int64(PortField::kDtype, dtype_number(port.value.dtype));
  of_tensor.add_message(PortField::kShape, dims);
}

}  // namespace

int64_t dtype_number(ScalarType dtype) {
  // In the order of ScalarType.
  constexpr int64_t kNumbers[] = {9, 2, 3, 5, 6, 7, 10, 16, 1, 11, 14, 15};
  return kNumbers[static_cast<int>(dtype)];
}

std::string encode(const std::vector<NodeAttribute>& attributes) {
  // In the order of the variant.
  constexpr int32_t kTypes[] = {2, 1, 3, 7, 8};
  std::string fields;
  pbf_writer parent(fields);
  for (const auto& [name, value] : attributes) {
    pbf_writer message(parent, NodeField::kAttribute);
    message.add_string(AttributeField::kName, name);
    message.add_enum(AttributeField::kType, kTypes[value.index()]);
    if (const auto* one = std::get_if<int64_t>(&value))
      message.add_int64(AttributeField::kInt, *one);
    if (const auto* one = std::get_if<float>(&value))
      message.add_float(AttributeField::kFloat, *one);
    if (const auto* one = std::get_if<std::string>(&value))
      message.add_string(AttributeField::kString, *one);
    if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
      for (const int64_t one : *list) message.add_int64(AttributeField::kInts, one);
    }
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
      for (const std::string& one : *list) message.add_string(AttributeField::kStrings, one);
    }
  }
  return fields;
}

void write_model(const Graph& graph, const std::string& path) {
  std::string structure;
  pbf_writer message(structure);
  for (const Node& each : graph.nodes) message.add_message(GraphField::kNode, encode_node(each));
  message.add_string(GraphField::kName, "forward");
  for (const Port& port : graph.inputs) add_port(message, GraphField::kInput, port);
  for (const Port& port : graph.outputs) add_port(message, GraphField::kOutput, port);
  uint64_t length = structure.size();
  for (const auto& [name, values] : graph.weights)
    length += weight_start(name, values).size() + values.nbytes();

  std::string start;
  pbf_writer model(start);
  model.add_int64(ModelField::kIrVersion, kOurIrVersion);
  model.add_string(ModelField::kProducer, "spoolgrad");
  pbf_writer(model, ModelField::kOpset).add_int64(ModelField::kVersionOfOpset, kOurOpset);
  start += field_start(ModelField::kGraph, length);
  SPOOLGRAD_REQUIRE(start.size() + length <= kMaxFileBytes, kExport, "the model takes ", length,
                    " bytes, but one ONNX file holds 2 GiB at most; export it in parts");

  OutputFile file(kExport, path);
  file.write(start);
  file.write(structure);
  for (const auto& [name, values] : graph.weights) {
    file.write(weight_start(name, values));
    file.write(HostBytes(kExport, values).view());
  }
  file.commit();
}

}  // namespace spoolgrad::detail::onnx
