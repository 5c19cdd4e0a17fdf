#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/cuda.h>
#include <spoolgrad/nn/io/checkpoint.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>

namespace spoolgrad {

namespace {

using nn::StateDict;

/// The state of each part, from keys that start with the parts' names.
OrderedDict<std::string, StateDict> split_by_part(const StateDict& state) {
  OrderedDict<std::string, StateDict> parts;
  for (const auto& entry : state) {
    const size_t dot = entry.key().find('.');
    const std::string name = entry.key().substr(0, dot);
    if (!parts.contains(name)) parts.insert(name, {});
    parts[name].insert(dot == std::string::npos ? "" : entry.key().substr(dot + 1), *entry);
  }
  return parts;
}

std::string quoted_list(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += str(list.empty() ? "'" : ", '", name, "'");
  return list.empty() ? "none" : list;
}

/// A copy that takes no GPU memory.
StateDict snapshot(StateDict state) {
  for (auto& entry : state) {
    if (entry->defined()) *entry = entry->is_cpu() ? entry->detach().clone() : entry->cpu();
  }
  return state;
}

OrderedDict<std::string, Generator> default_generators() {
  OrderedDict<std::string, Generator> all{{"cpu", default_generator()}};
  for (int index = 0; index < cuda::device_count(); ++index) {
    all.insert(str("cuda:", index), default_generator({kCUDA, index}));
  }
  return all;
}

}  // namespace

Checkpoint& Checkpoint::add_part(Part part) {
  SPOOLGRAD_CHECK(!part.name.empty() && part.name.find('.') == std::string::npos,
                  "Checkpoint: a name must not be empty or have a dot, but this is '", part.name,
                  "'");
  SPOOLGRAD_CHECK(std::ranges::count(parts_, part.name, &Part::name) == 0, "Checkpoint: the name '",
                  part.name, "' is taken");
  // Optimizers go last: a load gives one state that a rollback can reset, but not take away.
  const auto first_optimizer = std::ranges::find_if(parts_, &Part::is_optimizer);
  const auto place = part.is_optimizer ? parts_.end() : first_optimizer;
  parts_.insert(place, std::move(part));
  return *this;
}

Checkpoint& Checkpoint::add_value(std::string name, const std::function<Tensor()>& get,
                                  const std::function<void(const Tensor&)>& set) {
  const auto get_checked = [name, get] {
    Tensor value = get();
    SPOOLGRAD_CHECK(value.defined(), "Checkpoint: the tensor '", name, "' is undefined");
    return value.detach();
  };
  const auto set_checked = [get_checked, set](const StateDict& state) {
    const Tensor* saved = state.find("");
    SPOOLGRAD_CHECK(state.size() == 1 && saved && saved->defined(), "it is not a single value");
    const Tensor own = get_checked();
    SPOOLGRAD_CHECK(saved->sizes() == own.sizes() && saved->dtype() == own.dtype(), "it is ",
                    saved->sizes(), " of ", saved->dtype(), ", not ", own.sizes(), " of ",
                    own.dtype());
    set(*saved);
  };
  return add_part({std::move(name),
                   [get_checked] {
                     return StateDict{{"", get_checked()}};
                   },
                   set_checked});
}

template <class Stored>
Checkpoint& Checkpoint::add_number(std::string name, const std::function<Stored()>& get,
                                   const std::function<void(Stored)>& set) {
  constexpr ScalarType kDtype = std::is_integral_v<Stored> ? kInt64 : kFloat64;
  const std::function<Tensor()> get_tensor = [get] { return full({}, get(), kDtype); };
  const std::function<void(const Tensor&)> set_tensor = [set](const Tensor& saved) {
    set(saved.item<Stored>());
  };
  return add_value(std::move(name), get_tensor, set_tensor);
}
template Checkpoint& Checkpoint::add_number(std::string, const std::function<int64_t()>&,
                                            const std::function<void(int64_t)>&);
template Checkpoint& Checkpoint::add_number(std::string, const std::function<double()>&,
                                            const std::function<void(double)>&);

Checkpoint& Checkpoint::add(std::string name, optim::Optimizer& optimizer) {
  auto* built_in = dynamic_cast<optim::FusedOptimizer*>(&optimizer);
  SPOOLGRAD_CHECK(built_in != nullptr, "Checkpoint: the state of an optimizer of your own is ",
                  "unknown; give it state_dict() and load_state_dict()");
  return add(std::move(name), *built_in);
}

Checkpoint& Checkpoint::add(std::string name, Tensor& tensor) {
  return add_value(
      std::move(name), [&tensor] { return tensor; },
      [&tensor](const Tensor& saved) {
        const NoGradGuard no_grad;
        tensor.copy_(saved);
      });
}

Checkpoint& Checkpoint::add(std::string name, const Generator& generator) {
  SPOOLGRAD_CHECK(generator.defined(), "Checkpoint: the generator '", name, "' is undefined");
  return add_value(
      std::move(name), [generator] { return generator.get_state(); },
      [generator](const Tensor& saved) { Generator(generator).set_state(saved); });
}

Checkpoint& Checkpoint::add_default_generators() {
  const auto get = [] {
    StateDict state;
    for (const auto& each : default_generators()) state.insert(each.key(), each->get_state());
    return state;
  };
  const auto set = [](const StateDict& state) {
    SPOOLGRAD_CHECK(state.contains("cpu"), "it lacks the generator of the CPU");
    for (auto& each : default_generators()) {
      if (const Tensor* saved = state.find(each.key())) each->set_state(*saved);
    }
  };
  return add_part({"default_generators", get, set});
}

StateDict Checkpoint::state_dict() const {
  StateDict all;
  for (const Part& part : parts_) {
    for (const auto& entry : part.get()) {
      all.insert(entry.key().empty() ? part.name : part.name + "." + entry.key(), *entry);
    }
  }
  return all;
}

void Checkpoint::load_state_dict(const StateDict& state) {
  auto saved = split_by_part(state);
  std::vector<StateDict> before;
  for (const Part& part : parts_) {
    before.push_back(snapshot(part.get()));
    if (saved.contains(part.name)) continue;
    SPOOLGRAD_CHECK(before.back().is_empty(), "Checkpoint: nothing was loaded, because '",
                    part.name, "' was not saved; the saved parts are ", quoted_list(saved.keys()));
    saved.insert(part.name, {});
  }

  size_t current = 0;
  const auto roll_back = [&] {
    // A part that fails may be half loaded. If it cannot be written at all, it has not changed.
    for (size_t i = current + 1; i-- > 0;) {
      try {
        parts_[i].set(before[i]);
      } catch (const Error&) {
        if (i != current) throw;
      }
    }
  };
  try {
    for (; current < parts_.size(); ++current) parts_[current].set(saved[parts_[current].name]);
  } catch (const Error& error) {
    roll_back();
    detail::fail("Checkpoint: nothing was loaded, because the saved '", parts_[current].name,
                 "' does not fit: ", error.what());
  } catch (...) {
    roll_back();
    throw;
  }
}

}  // namespace spoolgrad
