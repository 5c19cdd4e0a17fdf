#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

#include "core/src/attributes.h"
#include "core/src/inputs.h"
#include "core/src/observer.h"
#include "core/src/op.h"

namespace spoolgrad::detail {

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

  /// Null for a function of report_function().
  const Op* op;
  const char* name;
  Inputs inputs;
  const void* operation;
  void (*list)(const void* operation, Attributes& attributes);
};

/// Tells the thread's observers, if there are any, of one operation from its beginning to its end.
class ObservedOperation {
 public:
  template <class Operation>
  ObservedOperation(const Operation& operation, Inputs inputs) {
    if (!is_any_thread_watched()) return;
    call_.emplace(
        OperationCall{&operation.op, called_name(operation), inputs, &operation, list<Operation>});
    notify_each(&Observer::on_operation_begin, *call_);
  }
  ObservedOperation(const ObservedOperation&) = delete;
  ObservedOperation& operator=(const ObservedOperation&) = delete;
  ~ObservedOperation() {
    if (call_) notify_each(&Observer::on_operation_end);
  }

  void report(TensorList results) const {
    if (call_) notify_each(&Observer::on_results, *call_, results);
  }

 private:
  template <class Operation>
  static void list(const void* operation, Attributes& attributes) {
    if constexpr (requires { &Operation::list; }) {
      static_cast<const Operation*>(operation)->list(attributes);
    }
  }

  std::optional<OperationCall> call_;
};

template <class List>
[[gnu::cold, gnu::noinline]] void notify_function(const char* name, Inputs inputs,
                                                  TensorList results, const List& list) {
  const OperationCall call{nullptr, name, inputs, &list, [](const void* given, Attributes& listed) {
                             (*static_cast<const List*>(given))(listed);
                           }};
  notify_each(&Observer::on_function, call, results);
}

/// Tells the observers which function gave `results`, and its arguments as the user gave them. This
/// is for a function whose operations depend on the sizes, or do not show all that it was given.
/// The rest is as for Attributes::add. The inputs must still have their values.
template <class... Values>
void report_function(const char* name, Inputs inputs, TensorList results, const char* names = "",
                     const Values&... values) {
  if (!is_any_thread_watched()) return;
  notify_function(name, inputs, results, [&](Attributes& listed) { listed.add(names, values...); });
}

/// For an operation that does not go through run(), since it has no attributes and no derivative of
/// ours: an optimizer's step, or a user's Function.
struct Identity {
  const Op& op;
  const char* name;
};

}  // namespace spoolgrad::detail
