#pragma once

#include <spoolgrad/core/tensor.h>

#include <functional>

#include "core/src/attributes.h"
#include "core/src/layout.h"
#include "core/src/op.h"

namespace spoolgrad::detail {

/// A tensor argument, borrowed for the length of a call.
using TensorRef = std::reference_wrapper<const Tensor>;
using TensorRefs = ArrayRef<TensorRef>;

/// An argument that may also be a number, which never becomes a tensor.
struct Input {
  Input(const Tensor& value) : tensor(&value) {}
  Input(const Scalar& value) : scalar(&value) {}

  const Tensor* tensor = nullptr;
  const Scalar* scalar = nullptr;
};
using Inputs = ArrayRef<Input>;

template <class Operation>
const char* called_name(const Operation& operation) {
  if constexpr (requires { operation.name; }) return operation.name;
  return operation.op.name;
}

/// One call of an operation, as an observer sees it.
struct OperationCall {
  Attributes attributes() const {
    Attributes listed;
    list(operation, listed);
    return listed;
  }

  const Op* op;
  const char* name;
  Inputs inputs;
  const void* operation;
  void (*list)(const void* operation, Attributes& attributes);
};

void report_call(const OperationCall& call, TensorList results);

/// Tells the thread's observers, if there are any, of one operation from its beginning to its end.
class ObservedOperation {
 public:
  template <class Operation>
  ObservedOperation(const Operation& operation, Inputs inputs)
      : call_{&operation.op, called_name(operation), inputs, &operation, list<Operation>} {}

  void report(TensorList results) const {
    if (is_any_thread_watched()) report_call(call_, results);
  }

 private:
  template <class Operation>
  static void list(const void* operation, Attributes& attributes) {
    if constexpr (requires { &Operation::list; }) {
      static_cast<const Operation*>(operation)->list(attributes);
    }
  }

  OperationCall call_;
};

}  // namespace spoolgrad::detail
