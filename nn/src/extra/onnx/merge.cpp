#include <algorithm>
#include <array>

#include "core/src/layout.h"
#include "nn/src/extra/onnx/operation.h"
#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail::onnx {
namespace {

/// One call of each trace.
using CallIds = std::vector<CallId>;

/// The library skips these where they would change nothing, which depends on the sizes.
bool may_be_skipped(const Call& call) { return call.kind == "expand" || call.kind == "reshape"; }

bool is_same_constant(const Call& a, const Call& b) {
  if (a.kind == "weight") {
    const auto version = [](const Call& call) {
      return call.attributes.number("version").toLong();
    };
    return same_elements(a.constant, b.constant) && version(a) == version(b);
  }
  return a.sizes == b.sizes &&
         HostBytes(kExport, a.constant).view() == HostBytes(kExport, b.constant).view();
}

/// Walks back from the outputs through all traces in step.
class Merger {
 public:
  Merger(const std::vector<Trace>& traces, Lowered& lowered) : traces_(traces), lowered_(lowered) {}

  Merged run() {
    const size_t count = traces_[0].outputs.size();
    for (size_t i = 0; i < traces_.size(); ++i) {
      SPOOLGRAD_REQUIRE(traces_[i].outputs.size() == count, kExport, "forward returns ", count,
                        " tensors at ", lowered_.labels[0], " but ", traces_[i].outputs.size(),
                        " at ", lowered_.labels[i], "; fix the dimension with dynamic_dims");
    }
    for (size_t output = 0; output < count; ++output) {
      CallIds ids;
      for (const Trace& each : traces_) ids.push_back(each.outputs[output]);
      merged_.outputs.push_back(visit(ids));
    }
    // In the order of the program, so that a size is known before a formula needs it.
    std::ranges::stable_sort(merged_.order, {}, [&](const Operation* op) { return places_[op]; });
    return std::move(merged_);
  }

 private:
  struct Visit {
    Operation* op;
    std::vector<CallIds> inputs;
  };

  /// Without recursion, since a loop makes a chain of any length.
  const Operation* visit(const CallIds& output) {
    std::vector<Visit> stack;
    const auto reach = [&](const CallIds& ids) -> const Operation* {
      if (ids[0] == kUndefinedTensor) return nullptr;
      const auto [known, is_new] = visited_.emplace(ids, nullptr);
      if (is_new) known->second = stack.emplace_back(start(ids)).op;
      return known->second;
    };
    const Operation* result = reach(output);
    while (!stack.empty()) {
      Operation& op = *stack.back().op;
      if (op.inputs.size() < stack.back().inputs.size()) {
        op.inputs.push_back(reach(CallIds(stack.back().inputs[op.inputs.size()])));
      } else {
        check_squeezed_inputs(op);
        merged_.order.push_back(&op);
        stack.pop_back();
      }
    }
    return result;
  }

  Visit start(const CallIds& ids) {
    Operation& op = merged_.operations.emplace_back(Operation{&lowered_, {}});
    places_[&op] = ids[0];
    for (size_t i = 0; i < ids.size(); ++i) op.calls.push_back(&traces_[i].calls[ids[i]]);
    for (const Call* call : op.calls) check_has_counterpart(*call);
    find_shape(op);

    const auto differs = [&](const Call* call) { return call->kind != op.call().kind; };
    const auto optional =
        std::ranges::find_if(op.calls, [](const Call* call) { return may_be_skipped(*call); });
    if (std::ranges::any_of(op.calls, differs) && optional != op.calls.end()) {
      const Call* model = *optional;
      CallIds input = ids;
      for (size_t i = 0; i < ids.size(); ++i) {
        if (op.calls[i]->kind == model->kind) input[i] = op.calls[i]->inputs[0];
        op.calls[i] = model;
      }
      return {&op, {input}};
    }

    std::vector<CallIds> inputs(op.call().inputs.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      check_same_call(op, i);
      for (size_t k = 0; k < inputs.size(); ++k) inputs[k].push_back(op.calls[i]->inputs[k]);
    }
    return {&op, inputs};
  }

  static void check_has_counterpart(const Call& call) {
    const std::string name = with_path(call.name.empty() ? "a tensor" : call.name, call.path);
    SPOOLGRAD_REQUIRE(call.kind != "unknown", kExport, name,
                      " cannot be exported; compose it of other "
                      "operations, or do it outside forward and pass its result as an input");
    SPOOLGRAD_REQUIRE(!isComplexType(call.dtype), kExport, name,
                      " is complex, and ONNX cannot compute with that");
  }

  void check_same_call(const Operation& op, size_t trace) const {
    const Call &first = op.call(), &other = *op.calls[trace];
    const auto is_undefined = [](CallId id) { return id == kUndefinedTensor; };
    const auto same_attribute = [&](const char* name) {
      return !first.attributes.values.contains(name) ||
             first.attributes.number(name).toLong() == other.attributes.number(name).toLong();
    };
    if (first.kind != other.kind || first.dtype != other.dtype ||
        !std::ranges::equal(first.inputs, other.inputs, {}, is_undefined, is_undefined) ||
        !std::ranges::all_of(std::array{"formula", "position", "result"}, same_attribute)) {
      fail_in(kExport, "forward does other things at ", lowered_.labels[trace], " than at ",
              lowered_.labels[0], ": ", described(other), " in place of ", described(first),
              ". A file cannot repeat a C++ loop or branch on a size, in forward or inside an "
              "operation, or state that is kept between calls; use tensor operations, or fix the "
              "dimension with dynamic_dims");
    }
    SPOOLGRAD_REQUIRE(
        !first.constant.defined() || is_same_constant(first, other), kExport, described(first),
        " is another at ", lowered_.labels[trace], " than at ", lowered_.labels[0],
        "; pass a tensor that changes between calls as an input, and make one that depends "
        "on a size with operations such as arange or full");
  }

  static std::string described(const Call& call) {
    if (call.kind == "input") return "an input";
    if (call.constant.defined())
      return str("the tensor ", call.name, call.name.empty() ? "" : " ", IntArrayRef(call.sizes));
    return str(with_path(call.name, call.path), " of ", call.inputs.size(),
               call.inputs.size() == 1 ? " input" : " inputs");
  }

  /// squeeze() also drops a batch of one. The file keeps it, as it does any other batch.
  void find_shape(Operation& op) {
    size_t rank = 0;
    for (const Call* call : op.calls) rank = std::max(rank, call->sizes.size());
    op.shape.assign(rank, op.constant(1));
    for (size_t i = 0; i < op.calls.size(); ++i) {
      const std::vector<int64_t>& sizes = op.calls[i]->sizes;
      if (sizes.size() < rank) squeezed_[&op] = i;
      for (size_t d = 0; d < sizes.size(); ++d) op.shape[rank - sizes.size() + d][i] = sizes[d];
    }
  }

  /// False if the dimension that squeeze dropped was not the first, where find_shape puts it.
  static bool keeps_order_of_sizes(const Operation& op) {
    auto next = op.shape.begin();
    for (const Size& size : op.shape_of()) {
      if (next != op.shape.end() && same(*next, size)) ++next;
    }
    return next == op.shape.end();
  }

  /// That changes nothing for an operation that names no dimension.
  void check_squeezed_inputs(const Operation& op) const {
    const Call& call = op.call();
    if (call.kind == "formula" || call.kind == "to") return;
    if (call.kind == "reshape" && (!squeezed_.contains(&op) || keeps_order_of_sizes(op))) return;
    std::vector<const Operation*> involved = op.inputs;
    involved.push_back(&op);
    for (const Operation* each : involved) {
      const auto found = squeezed_.find(each);
      if (found == squeezed_.end()) continue;
      op.refuse(
          str("has a tensor with fewer dimensions at ", lowered_.labels[found->second],
              "; give squeeze a dimension that is not dynamic, or fix that one with dynamic_dims"));
    }
  }

  const std::vector<Trace>& traces_;
  Lowered& lowered_;
  Merged merged_;
  std::map<CallIds, const Operation*> visited_;
  std::map<const Operation*, CallId> places_;
  /// With a trace in which it lacks dimensions.
  std::map<const Operation*, size_t> squeezed_;
};

}  // namespace

Merged merge(const std::vector<Trace>& traces, Lowered& lowered) {
  return Merger(traces, lowered).run();
}

}  // namespace spoolgrad::detail::onnx
