#pragma once

#include <spoolgrad/nn/extra/onnx.h>

#include <map>
#include <string>
#include <vector>

#include "core/src/attributes.h"
#include "core/src/storage.h"

// The first stage of export: one call of forward, as a list in which nothing is ever overwritten.

namespace spoolgrad::detail::onnx {

inline constexpr const char* kExport = "export_onnx";

/// The place of a call in its trace, which also stands for its result.
using CallId = int64_t;
inline constexpr CallId kUndefinedTensor = -1;

/// An operation with one result. Besides the library's own, these kinds occur:
///
///   input, weight, literal   tensors that were given, that forward found, and that it wrote out
///   number                   a scalar argument
///   formula                  any elementwise formula
///   positions, write_part    a write through a view
///   unknown                  the result of a kernel that has no counterpart
struct Call {
  std::string kind;
  /// What the user called, and in which module.
  std::string name = {}, path = {};
  std::vector<CallId> inputs = {};
  Attributes attributes = {};
  ScalarType dtype = kFloat32;
  std::vector<int64_t> sizes = {};
  /// The values of a weight or a literal.
  Tensor constant = {};
};

struct Trace {
  /// The inputs come first.
  std::vector<Call> calls;
  std::vector<CallId> outputs;
  /// The elements of all results, as a measure of cost.
  double work = 0;
};

/// The names of a module's tensors, by their memory.
using WeightNames = std::multimap<const Storage*, std::pair<std::string, Tensor>>;

/// An error of export itself, where any other is forward's own.
struct Refusal : Error {
  using Error::Error;
};

/// Runs `forward`, which may overwrite the inputs.
Trace trace(const OnnxForward& forward, const std::vector<Tensor>& inputs,
            const WeightNames& names);

/// "conv2d", or "conv2d (in features.0)".
std::string with_path(const std::string& name, const std::string& path);

[[noreturn]] void refuse_training_mode(const std::string& module);

}  // namespace spoolgrad::detail::onnx
