#include "tests/ops/table/row.h"

#include <utility>

namespace table {
namespace {

Input input_from(Domain domain, Sizes shape) {
  Input input;
  input.domain = domain;
  input.shape = shape;
  return input;
}

}  // namespace

Input Input::as(ScalarType fixed) const {
  Input input = *this;
  input.dtype = fixed;
  return input;
}

Input Input::constant() const {
  Input input = *this;
  input.is_constant = true;
  return input;
}

Input Input::optional() const {
  Input input = *this;
  input.is_optional = true;
  return input;
}

Input sample(Sizes shape) { return input_from(Domain::kAny, shape); }
Input nonzero(Sizes shape) { return input_from(Domain::kNonzero, shape); }
Input positive(Sizes shape) { return input_from(Domain::kPositive, shape); }
Input unit(Sizes shape) { return input_from(Domain::kUnit, shape); }
Input probability(Sizes shape) { return input_from(Domain::kProbability, shape); }
Input distinct(Sizes shape) { return input_from(Domain::kDistinct, shape); }
Input invertible(Sizes shape) { return input_from(Domain::kInvertible, shape); }
Input mask(Sizes shape) { return sample(shape).as(torch::kBool); }

Input indices_below(int64_t bound, Sizes shape) {
  Input input = input_from(Domain::kIndex, shape).as(torch::kInt64);
  input.bound = bound;
  return input;
}

Input values(Sizes shape, std::initializer_list<double> listed) {
  Input input = input_from(Domain::kListed, shape);
  input.listed = listed;
  return input;
}

Input indices(Sizes shape, std::initializer_list<double> listed) {
  return values(shape, listed).as(torch::kInt64);
}

Results::Results(const Tensor& one) : tensors{one} {}
Results::Results(const std::tuple<Tensor, Tensor>& two)
    : tensors{std::get<0>(two), std::get<1>(two)} {}
Results::Results(const std::tuple<Tensor&, Tensor&>& two)
    : tensors{std::get<0>(two), std::get<1>(two)} {}
Results::Results(Tensors many) : tensors(std::move(many)) {}

std::string Row::operation() const {
  const std::string division = "operator/";
  return name.starts_with(division) ? division : name.substr(0, name.find('/'));
}

RowOptions& RowOptions::in_place(Call call) {
  row_->forms.in_place = call;
  return *this;
}

RowOptions& RowOptions::out(Call call) {
  row_->forms.out = call;
  return *this;
}

RowOptions& RowOptions::only(const char* dtypes) {
  row_->dtypes = dtypes;
  return *this;
}

RowOptions& RowOptions::skip(const char* cases) {
  row_->skipped = cases;
  return *this;
}

RowOptions& RowOptions::edges(const char* dtypes) {
  row_->edge_dtypes = dtypes;
  return *this;
}

RowOptions& RowOptions::any_zero_sign() {
  row_->signed_zeros = false;
  return *this;
}

RowOptions& RowOptions::no_gradient() {
  row_->differentiable = false;
  return *this;
}

RowOptions& RowOptions::not_smooth() {
  row_->smooth = false;
  return *this;
}

RowOptions& RowOptions::contiguous_only() {
  row_->any_layout = false;
  return *this;
}

RowOptions& RowOptions::on_host() {
  row_->stays_on_gpu = false;
  return *this;
}

RowOptions& RowOptions::no_replay() {
  row_->replays = false;
  return *this;
}

RowOptions& RowOptions::may_alias() {
  row_->checks_aliasing = false;
  return *this;
}

RowOptions& RowOptions::differs(const char* cases, const char* reason) {
  row_->differences.push_back({cases, reason});
  return *this;
}

RowOptions Rows::add(const char* name, std::initializer_list<Input> inputs, Forms forms) {
  Row& row = rows_.emplace_back();
  row.name = name;
  row.inputs = inputs;
  row.forms = forms;
  return RowOptions(row);
}

RowOptions Rows::add(const char* name, std::initializer_list<Input> inputs, Call function) {
  return add(name, inputs, Forms{function, nullptr, nullptr, nullptr});
}

}  // namespace table
