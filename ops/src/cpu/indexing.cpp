#include "ops/src/kernels/indexing.h"

#include <algorithm>
#include <type_traits>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using detail::parallel_for;
using kernels::IndexedAxis;

/// The operands of Take and Put.
enum : uint8_t { kTensor, kIndices, kValues };

/// An element that is only moved, so that all dtypes of one size share their code.
template <size_t kSize>
struct Bytes {
  std::byte bytes[kSize];
};

// The three things that can happen between an element of the tensor and a value.

template <class T>
struct Load {
  using Element = T;
  static void one(T* element, T* value) { *value = *element; }
  static void row(T* elements, T* values, int64_t count) { std::copy_n(elements, count, values); }
};

template <class T>
struct Store {
  using Element = T;
  static void one(T* element, T* value) { *element = *value; }
  static void row(T* elements, T* values, int64_t count) { std::copy_n(values, count, elements); }
};

template <class T>
struct Add {
  // Bytes that are viewed as bool may be other than 0 or 1, which no C++ bool may.
  using Element = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  static void one(Element* element, Element* value) {
    if constexpr (std::is_same_v<T, bool>) {
      *element = *element != 0 || *value != 0;
    } else if constexpr (std::is_integral_v<T>) {
      // Unsigned sums wrap, where signed ones would overflow.
      *element = static_cast<T>(static_cast<uint64_t>(*element) + static_cast<uint64_t>(*value));
    } else {
      *element = static_cast<T>(*element + *value);
    }
  }
  static void row(Element* __restrict elements, Element* __restrict values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) one(elements + i, values + i);
  }
};

/// A plan as loops over rows. If the index stays the same along the innermost loop, as when whole
/// rows are selected, that loop is the row; otherwise a row is one element.
struct Rows {
  explicit Rows(const LoopPlan& whole) : plan(whole) {
    if (whole.dims == 1 || whole.strides[0][kIndices] != 0) return;
    length = whole.sizes[0];
    tensor_stride = whole.strides[0][kTensor];
    values_stride = whole.strides[0][kValues];
    plan.numel /= length;
    --plan.dims;
    for (int dim = 0; dim < plan.dims; ++dim) {
      plan.sizes[dim] = whole.sizes[dim + 1];
      std::copy_n(whole.strides[dim + 1], plan.operand_count, plan.strides[dim]);
    }
  }

  bool are_contiguous() const { return tensor_stride == 1 && values_stride == 1; }

  LoopPlan plan;
  int64_t length = 1;
  int64_t tensor_stride = 0;
  int64_t values_stride = 0;
  /// If this range is not empty, move_contiguous moves only the rows that lead to an offset in it.
  int64_t low = 0;
  int64_t high = 0;
};

/// Where the operands start.
struct Addresses {
  std::byte* tensor;
  const int64_t* indices;
  std::byte* values;
};

/// Evenly spaced rows. It is passed by value, since a store of bytes might change anything else.
template <class T>
struct RowRun {
  int64_t offset(int64_t row) const { return axis.offset_of(indices[row * indices_step]); }
  T* in_tensor(int64_t row) const { return tensor + row * tensor_step + offset(row); }
  T* in_values(int64_t row) const { return values + row * values_step; }

  T* tensor;
  T* values;
  const int64_t* indices;
  int64_t tensor_step, values_step, indices_step;
  IndexedAxis axis;
};

/// Not inlined, so that its loop has the registers to itself.
template <class Action, class T>
[[gnu::noinline]] void move_listed(T* const* elements, T* const* values, int64_t count,
                                   int64_t length) {
  for (int64_t i = 0; i < count; ++i) {
    // The processor cannot guess which rows come next.
    const T* later = elements[std::min(i + 8, count - 1)];
    __builtin_prefetch(later);
    __builtin_prefetch(later + length - 1);
    Action::row(elements[i], values[i], length);
  }
}

/// Finds the addresses of some rows, and then moves those.
template <class Action, class T>
[[gnu::noinline]] void move_contiguous(const Rows& rows, RowRun<T> run, int64_t count) {
  constexpr int64_t kRowsAtOnce = 128;
  const int64_t low = rows.low;
  const auto width = static_cast<uint64_t>(rows.high - low);
  T* elements[kRowsAtOnce];
  T* values[kRowsAtOnce];
  for (int64_t first = 0; first < count; first += kRowsAtOnce) {
    const int64_t last = std::min(count, first + kRowsAtOnce);
    int64_t kept = 0;
    // Each row is written down, and kept only if it is in range: no branch to mispredict.
    for (int64_t row = first; row < last; ++row) {
      const bool is_own = width == 0 || static_cast<uint64_t>(run.offset(row) - low) < width;
      elements[kept] = run.in_tensor(row);
      values[kept] = run.in_values(row);
      kept += is_own;
    }
    move_listed<Action>(elements, values, kept, rows.length);
  }
}

/// Applies Action to the rows [begin, end), in order.
template <class Action>
void move_rows(const Rows& rows, IndexedAxis along, Addresses start, int64_t begin, int64_t end) {
  using T = typename Action::Element;
  for_each_run(rows.plan, begin, end, [&](const int64_t* first, int64_t count) {
    const int64_t* steps = rows.plan.strides[0];
    const RowRun<T> run{reinterpret_cast<T*>(start.tensor) + first[kTensor],
                        reinterpret_cast<T*>(start.values) + first[kValues],
                        start.indices + first[kIndices],
                        steps[kTensor],
                        steps[kValues],
                        steps[kIndices],
                        along};
    const int64_t length = rows.length;
    if (length == 1) {
      for (int64_t i = 0; i < count; ++i) Action::one(run.in_tensor(i), run.in_values(i));
      return;
    }
    if (rows.are_contiguous()) return move_contiguous<Action>(rows, run, count);
    const int64_t tensor_stride = rows.tensor_stride;
    const int64_t values_stride = rows.values_stride;
    for (int64_t i = 0; i < count; ++i) {
      T* elements = run.in_tensor(i);
      T* values = run.in_values(i);
      for (int64_t k = 0; k < length; ++k) {
        Action::one(elements + k * tensor_stride, values + k * values_stride);
      }
    }
  });
}

using MoveRows = void (*)(const Rows& rows, IndexedAxis along, Addresses start, int64_t begin,
                          int64_t end);

template <template <class> class Action>
MoveRows mover(ScalarType dtype) {
  return detail::dispatch_all(dtype, []<class T>(std::type_identity<T>) -> MoveRows {
    return &move_rows<Action<Bytes<sizeof(T)>>>;
  });
}

MoveRows adder(ScalarType dtype) {
  return detail::dispatch<float, double, int64_t, bool, int32_t, uint8_t, int8_t, int16_t,
                          std::complex<float>, std::complex<double>>(
      "put", dtype, []<class T>(std::type_identity<T>) -> MoveRows { return &move_rows<Add<T>>; });
}

Addresses addresses_of(Pointers data) {
  return {data.get(kTensor), data.get<const int64_t>(kIndices), data.get(kValues)};
}

/// Each thread reads all the indices, and writes the rows that go to its own range of the axis.
void put_by_destination(const kernels::Put& kernel, MoveRows move, Addresses start) {
  const Rows rows(kernel.plan);
  const IndexedAxis axis = kernel.axis;
  // Reading the index of a short row is much of its work, and every thread would do that.
  constexpr int64_t kShortestSharedRow = 16;
  if (rows.length < kShortestSharedRow || !rows.are_contiguous() || axis.size < 2) {
    return move(rows, axis, start, 0, rows.plan.numel);
  }
  parallel_for(axis.size, kernel.plan.numel / axis.size, [&](int64_t begin, int64_t end) {
    Rows own = rows;
    if (end - begin < axis.size) {
      own.low = begin * axis.stride;
      own.high = end * axis.stride;
    }
    move(own, axis, start, 0, rows.plan.numel);
  });
}

}  // namespace

template <>
void run(const kernels::CheckIndices& kernel, Pointers data) {
  const int64_t lowest = kernel.counts_from_end ? -kernel.size : 0;
  const int64_t size = kernel.size;
  const int64_t step = kernel.plan.strides[0][0];
  const auto is_bad = [=](int64_t index) { return index < lowest || index >= size; };
  parallel_for(kernel.plan.numel, 1, [&](int64_t begin, int64_t end) {
    for_each_run(kernel.plan, begin, end, [&](const int64_t* first, int64_t count) {
      const int64_t* indices = data.get<const int64_t>(0) + first[0];
      // A loop with no exit can be vectorised. A second loop finds the bad index.
      int64_t bad = 0;
      for (int64_t i = 0; i < count; ++i) bad += is_bad(indices[i * step]);
      if (bad == 0) return;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = indices[i * step];
        if (is_bad(index)) kernels::BadIndex{kernel.operation, index, kernel.dim, size}.fail();
      }
    });
  });
}

template <>
void run(const kernels::Locate& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  parallel_for(plan.numel, 4, [&](int64_t begin, int64_t end) {
    for_each_run(plan, begin, end, [&](const int64_t* first, int64_t count) {
      const IndexedAxis axis = kernel.axis;
      const bool adds = kernel.adds;
      const int64_t offsets_step = plan.strides[0][0];
      const int64_t indices_step = plan.strides[0][1];
      int64_t* offsets = data.get<int64_t>(0) + first[0];
      const int64_t* indices = data.get<const int64_t>(1) + first[1];
      for (int64_t i = 0; i < count; ++i) {
        int64_t& offset = offsets[i * offsets_step];
        offset = (adds ? offset : 0) + axis.offset_of(indices[i * indices_step]);
      }
    });
  });
}

template <>
void run(const kernels::Take& kernel, Pointers data) {
  const MoveRows move = mover<Load>(kernel.dtype);
  const Rows rows(kernel.plan);
  parallel_for(rows.plan.numel, rows.length + 4, [&](int64_t begin, int64_t end) {
    move(rows, kernel.axis, addresses_of(data), begin, end);
  });
}

template <>
void run(const kernels::Put& kernel, Pointers data) {
  const MoveRows move = kernel.adds ? adder(kernel.dtype) : mover<Store>(kernel.dtype);
  const LoopPlan& plan = kernel.plan;

  // Threads share out the outermost loop that moves through the tensor. Then no two touch one
  // element, and each element gets its values in the same order as with one thread.
  int shared = plan.dims - 1;
  while (shared >= 0 && plan.strides[shared][kTensor] == 0) --shared;
  // Narrow strips of the innermost loop would make threads fight over cache lines.
  constexpr int64_t kNarrowestStrip = 256;
  const int64_t strip = shared == 0 ? kNarrowestStrip : 1;
  const int64_t strips = shared < 0 ? 1 : plan.sizes[shared] / strip;
  if (strips < 2) return put_by_destination(kernel, move, addresses_of(data));

  const auto element_size = static_cast<int64_t>(elementSize(kernel.dtype));
  parallel_for(strips, plan.numel / strips * 2, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * strip;
    LoopPlan share = plan;
    share.sizes[shared] = (end == strips ? plan.sizes[shared] : end * strip) - first;
    share.numel = plan.numel / plan.sizes[shared] * share.sizes[shared];

    Addresses start = addresses_of(data);
    start.tensor += first * plan.strides[shared][kTensor] * element_size;
    start.indices += first * plan.strides[shared][kIndices];
    start.values += first * plan.strides[shared][kValues] * element_size;
    const Rows rows(share);
    move(rows, kernel.axis, start, 0, rows.plan.numel);
  });
}

template <>
void run(const kernels::CountTrue& kernel, Pointers data) {
  const auto* mask = data.get<const uint8_t>(1);
  *data.get<int64_t>(0) = kernel.numel - std::count(mask, mask + kernel.numel, 0);
}

template <>
void run(const kernels::ListTrue& kernel, Pointers data) {
  auto* coordinates = data.get<int64_t>(0);
  const auto* mask = data.get<const uint8_t>(1);
  const int64_t rank = kernel.rank;
  const int64_t count = kernel.count;
  const int64_t last = rank - 1;
  const int64_t columns = kernel.sizes[last];

  int64_t row[kernels::ListTrue::kMaxDims] = {};
  for (int64_t found = 0; found < count; mask += columns) {
    // Each column is written down, and kept only if the mask is true: no branch to mispredict.
    const int64_t first = found;
    for (int64_t column = 0; column < columns && found < count; ++column) {
      coordinates[found * rank + last] = column;
      found += mask[column] != 0;
    }
    for (int64_t dim = 0; dim < last; ++dim) {
      for (int64_t i = first; i < found; ++i) coordinates[i * rank + dim] = row[dim];
    }
    for (int64_t dim = last - 1; dim >= 0 && ++row[dim] == kernel.sizes[dim]; --dim) row[dim] = 0;
  }
}

}  // namespace spoolgrad::cpu
