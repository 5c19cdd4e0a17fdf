#include <algorithm>

#include "nn/src/extra/onnx/operation.h"
#include "ops/src/index/take_put.h"

// Reads and writes by index, and writes through views.

namespace spoolgrad::detail::onnx {
namespace {

/// The attributes of take and put; see Pattern.
struct Picked {
  Picked(const Operation& operation, size_t first)
      : op(operation),
        first_index(first),
        dims(op.integers("dims")),
        walks(op.integers("walks")),
        index_end(op.integer("index_end")) {}

  /// As in gather and scatter, where the index also has the dimensions that are walked.
  bool is_by_element() const {
    return op.inputs[first_index]->rank() == std::ssize(walks) &&
           std::ranges::any_of(walks, [](int64_t dim) { return dim != Pattern::kIndexed; });
  }

  /// The place in the flattened tensor of each element that is selected.
  Value offsets() const {
    const Shape shape = op.shape_of().empty() ? Shape{op.constant(1)} : op.shape_of();
    Values strides(shape.size(), op.scalar(1));
    for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * op.scalar(shape[d]);

    const int64_t rank = std::ssize(walks);
    Value sum = 0;
    for (size_t i = 0; i < dims.size(); ++i) {
      // Gather checks the index, and counts a negative one from the end.
      const Operation& index = *op.inputs[first_index + i];
      const Value offset = gather(op.range(shape[dims[i]]) * strides[dims[i]], 0, index.value);
      sum = sum + unsqueeze(offset, axes_from(index.rank(), index.rank() + rank - index_end));
    }
    for (int64_t d = 0; d < rank; ++d) {
      if (walks[d] == Pattern::kIndexed) continue;
      const Size& count = is_by_element() ? op.shape_of(first_index)[d] : shape[walks[d]];
      sum = sum + op.range(count, rank - 1 - d) * strides[walks[d]];
    }
    return sum;
  }

  const Operation& op;
  size_t first_index;
  std::vector<int64_t> dims, walks;
  int64_t index_end;
};

Value scattered(const Value& x, const Value& offsets, const Value& values, const char* reduction) {
  const Value spread = node("Expand", {values, shape_of(offsets)});
  const Value flat = node("ScatterElements", {flattened(x), flattened(offsets), flattened(spread)},
                          {{"reduction", std::string(reduction)}});
  return reshape(flat, shape_of(x));
}

Value lower_take(const Operation& op) {
  const Picked picked(op, 1);
  if (picked.dims.size() > 1 || op.shape_of().empty() || op.rank() == 0) {
    return gather(flattened(op.x()), 0, picked.offsets());
  }
  const Value& index = op.inputs[1]->value;
  if (picked.is_by_element())
    return node("GatherElements", {op.x(), index}, {{"axis", picked.dims[0]}});
  const bool is_single = op.inputs[1]->rank() == 0;
  return gather(op.x(), picked.dims[0], is_single ? unsqueeze(index, 0) : index);
}

Value lower_put(const Operation& op) {
  return scattered(op.x(), Picked(op, 2).offsets(), op.inputs[1]->value, "none");
}

Value lower_put_add(const Operation& op) {
  return scattered(op.wide(), Picked(op, 2).offsets(), op.wide(1), "add");
}

Value lower_embedding(const Operation& op) { return gather(op.x(), 0, op.inputs[1]->value); }

Value lower_positions(const Operation& op) {
  Value count = op.scalar(1);
  for (const Size& size : op.shape) count = count * op.scalar(size);
  const Value line = count_to(count);
  return reshape(line, op.list(op.shape));
}

Value lower_write_part(const Operation& op) {
  const Value& part = op.inputs[2]->value;
  if (op.inputs[1]->call().kind == "reshape") return op.reshaped(part, op.shape_of(2));
  return scattered(op.x(), op.inputs[1]->value, part, "none");
}

}  // namespace

Lowerings index_lowerings() {
  return {{"take", lower_take},           {"put", lower_put},
          {"put_add", lower_put_add},     {"embedding", lower_embedding},
          {"positions", lower_positions}, {"write_part", lower_write_part}};
}

}  // namespace spoolgrad::detail::onnx
