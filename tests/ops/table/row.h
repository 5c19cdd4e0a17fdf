// The vocabulary of the operation table. A row names an operation, describes sample inputs and
// says how to call it; the tests in tests/ops/table*_test.cpp do the rest:
//
//   rows.add("add/alpha", {sample({kN, kM}), sample({kM})}, ALL_FORMS(add, y, 2));
//
// Rows keep to libtorch's API, so that scripts/write-reference can build them against libtorch and
// record its answers in reference/.
#pragma once

#include <torch/torch.h>

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace table {

using torch::ScalarType;
using torch::Tensor;
using Tensors = std::vector<Tensor>;
using Shape = std::vector<int64_t>;
using Sizes = std::initializer_list<int64_t>;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Sizes that vary. A row that uses them also runs on empty, 0-dim and large inputs.
inline constexpr int64_t kN = -1;  // 3; 0 in the case "n=0"; 13 when large
inline constexpr int64_t kM = -2;  // 4; 0 in the case "m=0"; 37 when large
inline constexpr int64_t kK = -3;  // 5; 35 when large
inline constexpr int64_t kL = -4;  // 6; 40009 when large, so that sums are split into blocks

// Where an input's values come from.
enum class Domain {
  kAny,
  kNonzero,
  kPositive,
  kUnit,
  kProbability,
  kDistinct,
  kInvertible,
  kIndex,
  kListed
};

// One tensor argument of a row. It takes each dtype in turn, unless it is given one.
struct Input {
  Domain domain = Domain::kAny;
  Shape shape;
  std::optional<ScalarType> dtype;
  int64_t bound = 0;           // of kIndex
  std::vector<double> listed;  // of kListed
  bool is_constant = false;
  bool is_optional = false;

  // Has this dtype in every case.
  Input as(ScalarType fixed) const;
  // Never requires grad.
  Input constant() const;
  // May be an undefined tensor.
  Input optional() const;
};

// Either sign. Floats stay away from zero; integers are small and repeat.
Input sample(Sizes shape);
// Either sign, and never zero.
Input nonzero(Sizes shape);
// Above zero.
Input positive(Sizes shape);
// Between -1 and 1.
Input unit(Sizes shape);
// Between 0 and 1.
Input probability(Sizes shape);
// No ties along the last dimension.
Input distinct(Sizes shape);
// Well-conditioned square matrices.
Input invertible(Sizes shape);
// Bools.
Input mask(Sizes shape);
// int64 values from 0 up to but not including `bound`, with repeats.
Input indices_below(int64_t bound, Sizes shape);
// Exactly these values. Integer dtypes truncate them, and take 0 for one that is not finite.
Input values(Sizes shape, std::initializer_list<double> listed);
// Exactly these int64 values.
Input indices(Sizes shape, std::initializer_list<double> listed);

// What a call can name: the inputs in order, the destinations, and the case's dtype and device.
struct Arguments {
  Tensor x, y, z, w;
  Tensor out, out_indices;
  torch::TensorOptions options;
};

// Whatever an operation returns, as a list.
struct Results {
  Results(const Tensor& one);
  Results(const std::tuple<Tensor, Tensor>& two);
  Results(const std::tuple<Tensor&, Tensor&>& two);
  Results(Tensors many);
  Tensors tensors;
};

using Call = Results (*)(Arguments&);

// The ways to call one operation. All but the first may be null.
struct Forms {
  Call function = nullptr;
  Call method = nullptr;
  Call in_place = nullptr;  // writes to x
  Call out = nullptr;
};

// Cases of a row, in which we answer differently from libtorch on purpose.
struct Difference {
  std::string cases;
  std::string reason;
};

// One line of the table. RowOptions explains the fields.
struct Row {
  std::string name;  // "operation" or "operation/variant"
  std::vector<Input> inputs;
  Forms forms;
  std::string dtypes = "bool, u8, i32, i64, f32, f64, c64, c128";
  std::string edge_dtypes;
  std::string skipped;
  std::vector<Difference> differences;
  bool differentiable = true;
  bool smooth = true;
  bool any_layout = true;
  bool signed_zeros = true;
  bool checks_aliasing = true;
  bool stays_on_gpu = true;
  bool replays = true;

  // The name without its variant.
  std::string operation() const;
};

// Sets of dtypes for `only` and `edges`.
inline constexpr const char* kIntegral = "bool, u8, i32, i64";
inline constexpr const char* kFloats = "f32, f64";
inline constexpr const char* kComplexes = "c64, c128";
inline constexpr const char* kInexact = "f32, f64, c64, c128";
inline constexpr const char* kReals = "bool, u8, i32, i64, f32, f64";

// Refines the row that was just added. Cases are chosen by the words of their labels, which
// failures and the reference files show: "u8, f64 n=0" means every uint8 case, and float64 with no
// rows.
class RowOptions {
 public:
  explicit RowOptions(Row& row) : row_(&row) {}

  // Adds a form that the macros below cannot spell.
  RowOptions& in_place(Call call);
  RowOptions& out(Call call);
  // Runs in these dtypes alone.
  RowOptions& only(const char* dtypes);
  // Leaves out cases that mean nothing for this row.
  RowOptions& skip(const char* cases);
  // Also runs on signed zeros, infinities, NaN, denormals, huge values and branch cuts.
  RowOptions& edges(const char* dtypes = kInexact);
  // The sign of a zero result is unspecified.
  RowOptions& any_zero_sign();
  // The result never requires grad. For integer and bool results that goes without saying.
  RowOptions& no_gradient();
  // The inputs sit on a kink, so the gradient is a convention that finite differences cannot check.
  RowOptions& not_smooth();
  // The result depends on the inputs' strides.
  RowOptions& contiguous_only();
  // The result may be a view or a copy.
  RowOptions& may_alias();
  // Given tensors on a GPU, it computes on the CPU.
  RowOptions& on_host();
  // It reads values on the host or draws weights, so capture_static may refuse it.
  RowOptions& no_replay();
  // These cases deliberately differ from libtorch. The test fails if none of them does.
  RowOptions& differs(const char* cases, const char* reason);

 private:
  Row* row_;
};

// The rows of one family.
class Rows {
 public:
  RowOptions add(const char* name, std::initializer_list<Input> inputs, Forms forms);
  RowOptions add(const char* name, std::initializer_list<Input> inputs, Call function);
  const std::vector<Row>& all() const { return rows_; }

 private:
  std::vector<Row> rows_;
};

}  // namespace table

// An expression over the members of Arguments, as a plain function.
#define CALL(...)                                                               \
  +[](::table::Arguments& arguments) -> ::table::Results {                      \
    [[maybe_unused]] auto& [x, y, z, w, out, out_indices, options] = arguments; \
    return __VA_ARGS__;                                                         \
  }

// The macros below take an operation's name and its arguments after x.
#define AS_FUNCTION(op, ...) CALL(torch::op(x __VA_OPT__(, ) __VA_ARGS__))
#define AS_METHOD(op, ...) CALL(x.op(__VA_ARGS__))
#define AS_OUT(op, ...) CALL(torch::op##_out(out, x __VA_OPT__(, ) __VA_ARGS__))
#define FORMS(op, in_place, out, ...) \
  ::table::Forms { AS_FUNCTION(op, __VA_ARGS__), AS_METHOD(op, __VA_ARGS__), in_place, out }

// torch::op(x, ...) and x.op(...).
#define WITH_METHOD(op, ...) FORMS(op, nullptr, nullptr, __VA_ARGS__)
// Those two and x.op_(...).
#define WITH_IN_PLACE(op, ...) FORMS(op, AS_METHOD(op##_, __VA_ARGS__), nullptr, __VA_ARGS__)
// Those two and torch::op_out(out, x, ...).
#define WITH_OUT(op, ...) FORMS(op, nullptr, AS_OUT(op, __VA_ARGS__), __VA_ARGS__)
// Those two and torch::op_out(out, out_indices, x, ...).
#define WITH_TWO_OUTS(op, ...) \
  FORMS(op, nullptr, CALL(torch::op##_out(out, out_indices, x, __VA_ARGS__)), __VA_ARGS__)
// All four.
#define ALL_FORMS(op, ...) \
  FORMS(op, AS_METHOD(op##_, __VA_ARGS__), AS_OUT(op, __VA_ARGS__), __VA_ARGS__)
// x.op_(...), for an operation that exists in place alone.
#define ONLY_IN_PLACE(op_, ...) \
  ::table::Forms { CALL(x.clone().op_(__VA_ARGS__)), nullptr, AS_METHOD(op_, __VA_ARGS__), nullptr }
// torch::op(...) and torch::op_out(out, ...), with every argument spelled out.
#define NO_METHOD(op, ...)                                                                  \
  ::table::Forms {                                                                          \
    CALL(torch::op(__VA_ARGS__)), nullptr, nullptr, CALL(torch::op##_out(out, __VA_ARGS__)) \
  }
// torch::op(..., options) and torch::op_out(out, ...).
#define FACTORY(op, ...)                                     \
  ::table::Forms {                                           \
    CALL(torch::op(__VA_ARGS__, options)), nullptr, nullptr, \
        CALL(torch::op##_out(out, __VA_ARGS__))              \
  }
