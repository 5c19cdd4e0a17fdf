#include <spoolgrad/nn/extra/lbfgs.h>
#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>
#include <utility>

#include "nn/src/extra/training/flat_parameters.h"
#include "nn/src/optim/option_tools.h"
#include "nn/src/state_reader.h"

// The options of LBFGS, and those and its state as named tensors.

namespace spoolgrad::optim {
namespace {

using detail::StateReader;
using serialize::InputArchive;
using serialize::OutputArchive;

constexpr const char* kStrongWolfe = "strong_wolfe";
constexpr const char* kGroupPrefix = "param_groups.0.";
constexpr const char* kStatePrefix = "state.0.";

void write_options(OutputArchive& archive, const std::string& prefix, const LBFGSOptions& options) {
  const auto write = [&](const char* name, const Scalar& value) {
    archive.write(prefix + name, full({}, value, value.type()));
  };
  write("lr", options.lr());
  write("max_iter", options.max_iter());
  write("max_eval", options.max_eval().value_or(0));
  write("tolerance_grad", options.tolerance_grad());
  write("tolerance_change", options.tolerance_change());
  write("history_size", options.history_size());
  write(kStrongWolfe, options.line_search_fn().has_value());
}

LBFGSOptions read_options(StateReader& reader, const std::string& prefix) {
  LBFGSOptions options(reader.number(prefix + "lr"));
  options.max_iter(reader.count(prefix + "max_iter", INT64_MAX));
  if (const int64_t calls = reader.count(prefix + "max_eval", INT64_MAX)) options.max_eval(calls);
  options.tolerance_grad(reader.number(prefix + "tolerance_grad"));
  options.tolerance_change(reader.number(prefix + "tolerance_change"));
  options.history_size(reader.count(prefix + "history_size", INT64_MAX));
  if (reader.flag(prefix + kStrongWolfe)) options.line_search_fn(kStrongWolfe);
  return options;
}

void write_lbfgs_state(OutputArchive& archive, const std::string& prefix,
                       const LBFGSParamState& state) {
  archive.write(prefix + "func_evals", full({}, state.func_evals(), kInt64));
  archive.write(prefix + "n_iter", full({}, state.n_iter(), kInt64));
  archive.write(prefix + "t", full({}, state.t(), kFloat64));
  archive.write(prefix + "prev_loss", full({}, state.prev_loss(), kFloat64));
  const auto write = [&](const std::string& name, const Tensor& part) {
    if (part.defined()) archive.write(prefix + name, part);
  };
  write("d", state.d());
  write("prev_flat_grad", state.prev_flat_grad());
  write("H_diag", state.H_diag());
  const auto write_list = [&](const char* name, const std::deque<Tensor>& list) {
    for (size_t i = 0; i < list.size(); ++i) write(str(name, '.', i), list[i]);
  };
  write_list("old_dirs", state.old_dirs());
  write_list("old_stps", state.old_stps());
  write_list("ro", state.ro());
}

LBFGSParamState read_lbfgs_state(StateReader& reader, const std::string& prefix, int64_t length,
                                 const TensorOptions& options) {
  const auto read = [&](const std::string& name, IntArrayRef sizes) {
    return reader.copy(prefix + name, sizes, options.dtype()).to(options.device());
  };
  LBFGSParamState state;
  state.func_evals(reader.count(prefix + "func_evals")).n_iter(reader.count(prefix + "n_iter"));
  state.t(reader.number(prefix + "t")).prev_loss(reader.number(prefix + "prev_loss"));
  if (state.n_iter() == 0 && !reader.has(prefix + "d")) return state;
  state.d(read("d", {length})).prev_flat_grad(read("prev_flat_grad", {length}));
  state.H_diag(read("H_diag", {}));
  for (size_t i = 0; reader.has(str(prefix, "ro.", i)) && reader.fault_count() == 0; ++i) {
    state.old_dirs().push_back(read(str("old_dirs.", i), {length}));
    state.old_stps().push_back(read(str("old_stps.", i), {length}));
    state.ro().push_back(read(str("ro.", i), {}));
  }
  return state;
}

}  // namespace

LBFGSOptions::LBFGSOptions() = default;
LBFGSOptions::LBFGSOptions(double rate) { lr(rate); }

void LBFGSOptions::inherit(const OptimizerOptions& defaults) {
  const auto* given = dynamic_cast<const LBFGSOptions*>(&defaults);
  if (given == nullptr) detail::fail_mixed_options(typeid(defaults), *this);
  const auto take = [&](auto option) {
    if (!(this->*option).is_set()) (this->*option).value = (given->*option).value;
  };
  take(&LBFGSOptions::lr_);
  take(&LBFGSOptions::max_iter_);
  take(&LBFGSOptions::max_eval_);
  take(&LBFGSOptions::tolerance_grad_);
  take(&LBFGSOptions::tolerance_change_);
  take(&LBFGSOptions::history_size_);
  take(&LBFGSOptions::line_search_fn_);
}

void LBFGSOptions::check() const {
  detail::check_not_negative("LBFGS", "lr", lr());
  const auto check_positive = [](const char* name, int64_t value) {
    SPOOLGRAD_REQUIRE(value > 0, "LBFGS", name, " must be positive, but it is ", value);
  };
  check_positive("max_iter", max_iter());
  check_positive("max_eval", max_eval().value_or(1));
  check_positive("history_size", history_size());
  // A negative tolerance turns its test off.
  SPOOLGRAD_REQUIRE(!std::isnan(tolerance_grad()) && !std::isnan(tolerance_change()), "LBFGS",
                    "the tolerances must be numbers, but they are ", tolerance_grad(), " and ",
                    tolerance_change());
  const std::string search = line_search_fn().value_or(kStrongWolfe);
  SPOOLGRAD_REQUIRE(search == kStrongWolfe, "LBFGS", "line_search_fn is '", search,
                    "', but the only line search is '", kStrongWolfe, "'");
}

void LBFGSOptions::serialize(OutputArchive& archive) const { write_options(archive, "", *this); }

void LBFGSOptions::serialize(InputArchive& archive) {
  StateReader reader(archive.tensors());
  const LBFGSOptions loaded = read_options(reader, "");
  reader.check();
  loaded.check();
  *this = loaded;
}

void LBFGSParamState::serialize(OutputArchive& archive) const {
  write_lbfgs_state(archive, "", *this);
}

void LBFGSParamState::serialize(InputArchive& archive) {
  const Tensor* direction = archive.tensors().find("d");
  const Tensor like = direction != nullptr ? *direction : empty({0});
  StateReader reader(archive.tensors());
  LBFGSParamState loaded = read_lbfgs_state(reader, "", like.numel(), like.options());
  reader.check();
  *this = std::move(loaded);
}

void LBFGS::save(OutputArchive& archive) const {
  const std::string group = kGroupPrefix;
  write_options(archive, group, checked_options("save"));
  if (const std::optional<double> initial = param_groups_[0].initial_lr()) {
    archive.write(group + "initial_lr", full({}, *initial, kFloat64));
  }
  // The vectors of the state mean nothing to parameters that divide them up in another way.
  archive.write(group + "lengths",
                tensor(detail::FlatParameters("save", param_groups_).lengths(), kInt64));
  if (const LBFGSParamState* state = find_state("save")) {
    write_lbfgs_state(archive, kStatePrefix, *state);
  }
}

void LBFGS::load(InputArchive& archive) {
  OrderedDict<std::string, Tensor> own;
  for (const auto& entry : archive.tensors()) {
    const std::string& key = entry.key();
    if (key.starts_with("state.") || key.starts_with("param_groups.")) own.insert(key, *entry);
  }
  load_state_dict(own);
}

OrderedDict<std::string, Tensor> LBFGS::state_dict() const {
  OutputArchive archive;
  LBFGS::save(archive);
  OrderedDict<std::string, Tensor> copies = archive.tensors();
  for (auto& entry : copies) *entry = entry->clone();
  return copies;
}

void LBFGS::load_state_dict(const OrderedDict<std::string, Tensor>& saved) {
  checked_options("load_state_dict");
  const detail::FlatParameters parameters("load_state_dict", param_groups_);
  const std::string group = kGroupPrefix;
  StateReader reader(saved);
  const LBFGSOptions options = read_options(reader, group);
  std::optional<double> initial;
  if (reader.has(group + "initial_lr")) initial = reader.number(group + "initial_lr");

  const std::vector<int64_t>& lengths = parameters.lengths();
  const auto found =
      reader.copy(group + "lengths", {std::ssize(lengths)}, kInt64).to_vector<int64_t>();
  if (reader.fault_count() == 0 && found != lengths) {
    reader.complain(group + "lengths",
                    str("is ", IntArrayRef(found), ", not ", IntArrayRef(lengths)));
  }
  const bool has_state = reader.has(str(kStatePrefix, "n_iter"));
  LBFGSParamState state;
  if (has_state) {
    state = read_lbfgs_state(reader, kStatePrefix, parameters.length(), parameters.options());
  }
  reader.check();
  options.check();
  detail::check_not_negative("load_state_dict", "initial_lr", initial.value_or(0));

  has_state ? store_state(std::move(state)) : state_.clear();
  static_cast<LBFGSOptions&>(param_groups_[0].options()) = options;
  param_groups_[0].set_initial_lr(initial);
}

}  // namespace spoolgrad::optim
