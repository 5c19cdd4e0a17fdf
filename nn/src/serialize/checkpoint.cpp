#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/cuda.h>
#include <spoolgrad/nn/io/checkpoint.h>
#include <spoolgrad/ops/creation.h>

#include "nn/src/serialize/foreign_state.h"
#include "nn/src/serialize/load_optimizer.h"
#include "nn/src/serialize/parameter_names.h"
#include "nn/src/state_keys.h"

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

Checkpoint& Checkpoint::add_part(std::string name, Part part) {
  SPOOLGRAD_REQUIRE(!name.empty() && name.find('.') == std::string::npos, "Checkpoint",
                    "a name must not be empty or have a dot, but this is '", name, "'");
  SPOOLGRAD_REQUIRE(!parts_.contains(name), "Checkpoint", "the name '", name, "' is taken");
  parts_.insert(std::move(name), std::move(part));
  return *this;
}

Checkpoint& Checkpoint::add_value(std::string name, const std::function<Tensor()>& get,
                                  const std::function<void(const Tensor&)>& set) {
  const auto get_checked = [name, get] {
    Tensor value = get();
    SPOOLGRAD_REQUIRE(value.defined(), "Checkpoint", "the tensor '", name, "' is undefined");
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
  const auto get_state = [get_checked] { return StateDict{{"", get_checked()}}; };
  return add_part(std::move(name), {get_state, set_checked});
}

Checkpoint& Checkpoint::add_number(std::string name, const std::function<Scalar()>& get,
                                   const std::function<void(const Scalar&)>& set) {
  return add_value(
      std::move(name), [get] { return full({}, get(), get().type()); },
      [set](const Tensor& saved) { set(saved.item()); });
}

Checkpoint& Checkpoint::add_archived(std::string name,
                                     const std::function<void(serialize::OutputArchive&)>& write,
                                     const std::function<void(serialize::InputArchive&)>& read) {
  // A state may be empty before the first step. The mark tells that from a part that was not saved.
  constexpr const char* kEmptyMark = "<empty>";
  const auto get = [write] {
    serialize::OutputArchive archive;
    write(archive);
    if (archive.tensors().is_empty()) archive.write(kEmptyMark, empty({0}));
    return archive.tensors();
  };
  const auto set = [read](StateDict state) {
    if (state.contains(kEmptyMark)) state.erase(kEmptyMark);
    serialize::InputArchive archive(std::move(state));
    read(archive);
  };
  get();  // what cannot be saved says so now, and not after hours of training
  return add_part(std::move(name), {.get = get, .set = set, .reads_archive = true});
}

Checkpoint& Checkpoint::add(std::string name, optim::Optimizer& optimizer) {
  if (auto* fused = dynamic_cast<optim::FusedOptimizer*>(&optimizer)) {
    return add(std::move(name), *fused);
  }
  return add_archived(
      std::move(name), [&optimizer](serialize::OutputArchive& to) { optimizer.save(to); },
      [&optimizer](serialize::InputArchive& from) {
        if (detail::is_foreign_optimizer(from.tensors())) {
          detail::check_foreign_optimizer(from.tensors());
        }
        detail::load_optimizer(optimizer, from.tensors());
      });
}

Checkpoint& Checkpoint::add(std::string name, nn::Module& module, const LoadOptions& options) {
  SPOOLGRAD_REQUIRE(!options.device(), "Checkpoint", "a part is loaded where it is; move '", name,
                    "' with to() instead");
  const auto get = [&module, options] {
    return detail::with_saved_keys(module.state_dict(), options);
  };
  const auto set = [&module, options](const StateDict& state) {
    module.load_state_dict(state, options);
  };
  return add_part(std::move(name), {get, set});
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
  SPOOLGRAD_REQUIRE(generator.defined(), "Checkpoint", "the generator '", name, "' is undefined");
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
  return add_part("default_generators", {get, set});
}

// An optimizer's state is left empty: it is a copy, so it cannot give a parameter its name.
OrderedDict<std::string, StateDict> Checkpoint::states_of_parts() const {
  OrderedDict<std::string, StateDict> states;
  for (const auto& part : parts_) {
    states.insert(part.key(), part->optimizer == nullptr ? part->get() : StateDict());
  }
  return states;
}

StateDict Checkpoint::state_dict() const {
  auto states = states_of_parts();
  const detail::ParameterNames names(states);
  StateDict all;
  for (const auto& part : parts_) {
    StateDict& state = states[part.key()];
    if (part->optimizer != nullptr) names.add_to(state = part->get(), *part->optimizer);
    for (const auto& entry : state) all.insert(detail::full_key(part.key(), entry.key()), *entry);
  }
  return all;
}

void Checkpoint::load_state_dict(const StateDict& state) { restore(state, true, false); }

void Checkpoint::restore(const StateDict& state, bool has_places, bool is_foreign) {
  auto saved = split_by_part(state);
  const auto present = states_of_parts();
  const detail::ParameterNames names(present);

  struct Change {
    const std::string& name;
    const Part& part;
    StateDict before;
    bool resumed;
  };
  std::vector<Change> changes;
  for (const auto& part : parts_) {
    const std::string& name = part.key();
    if (!saved.contains(name) && !has_places && part->resume_flag != nullptr) continue;
    changes.push_back({name, *part, snapshot(part->optimizer ? part->get() : present[name]),
                       part->resume_flag != nullptr && *part->resume_flag});
    if (saved.contains(name)) continue;
    SPOOLGRAD_REQUIRE(changes.back().before.is_empty(), "Checkpoint",
                      "nothing was loaded, because '", name,
                      "' was not saved; the saved parts are ", quoted_list(saved.keys()));
    saved.insert(name, {});
  }

  size_t current = 0;
  // Returns the parts that refuse their own old state, as a load() of the program's may.
  const auto roll_back = [&] {
    std::vector<std::string> changed;
    // A part that fails may be half loaded. If it cannot be written at all, it has not changed.
    for (size_t i = current + 1; i-- > 0;) {
      const Change& change = changes[i];
      try {
        change.part.set(change.before);
      } catch (const std::exception&) {
        if (i != current) changed.push_back(change.name);
      }
      if (change.part.resume_flag != nullptr) *change.part.resume_flag = change.resumed;
    }
    return changed;
  };
  try {
    for (; current < changes.size(); ++current) {
      const Part& part = changes[current].part;
      const StateDict& own = saved[changes[current].name];
      if (!is_foreign || part.reads_archive) {
        part.set(part.optimizer ? names.renumbered(own, *part.optimizer, state) : own);
      } else if (part.optimizer != nullptr) {
        part.set(detail::from_foreign_optimizer(detail::without_list_of_one(own), *part.optimizer,
                                                detail::order_in_checkpoint(present, state)));
      } else {
        part.set(detail::from_foreign_part(own, changes[current].before, part.scheduler));
      }
    }
  } catch (const Error& error) {
    const std::vector<std::string> changed = roll_back();
    detail::fail_in("Checkpoint", "nothing", changed.empty() ? "" : " but " + quoted_list(changed),
                    " was loaded, because the saved '", changes[current].name,
                    "' does not fit: ", error.msg());
  } catch (...) {
    roll_back();
    throw;
  }
}

}  // namespace spoolgrad
