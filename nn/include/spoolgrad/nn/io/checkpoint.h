#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/module_holder.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/nn/optim/schedulers.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad {
namespace detail {

template <class T>
concept HasStateDict = requires(T& object, const nn::StateDict& state) {
  { object.state_dict() } -> std::convertible_to<nn::StateDict>;
  object.load_state_dict(state);
};

template <class T>
concept HasOnlyArchives =
    Archivable<T> && !HasStateDict<T> && !std::derived_from<T, optim::Optimizer>;

}  // namespace detail

class Checkpoint;
namespace no_adl {
void load(Checkpoint& checkpoint, const detail::LoadFrom& from);
}

/// Names the things that make up a training run, so that save() puts them in one file and load()
/// brings back all of them or none. It copies nothing: what is added must outlive it.
///
///     Checkpoint checkpoint;
///     checkpoint.add("model", model).add("optimizer", optimizer).add("step", step);
///     checkpoint.add_default_generators();
///     save(checkpoint, "run.safetensors");
///
/// A name is not empty, has no dot, and is used once. load() also reads a dict that Python's
/// torch.save wrote, or an archive of libtorch, whose keys are these names.
class Checkpoint {
 public:
  /// Adds a module, an optimizer, a scheduler, batches, a loader, or anything else with
  /// state_dict() and a load_state_dict() that throws if the state does not fit.
  template <detail::HasStateDict T>
  Checkpoint& add(std::string name, T& object) {
    return add_object(std::move(name), &object);
  }
  template <detail::HasStateDict T>
  Checkpoint& add(std::string name, const std::unique_ptr<T>& object) {
    SPOOLGRAD_REQUIRE(object, "Checkpoint", "'", name, "' is null");
    return add(std::move(name), *object);
  }
  template <std::derived_from<nn::Module> M>
  Checkpoint& add(std::string name, std::shared_ptr<M> module) {
    SPOOLGRAD_REQUIRE(module, "Checkpoint", "the module '", name, "' is null");
    return add_object(std::move(name), std::move(module));
  }
  template <class M>
  Checkpoint& add(std::string name, const nn::ModuleHolder<M>& module) {
    return add(std::move(name), module.ptr());
  }
  /// Adds a module whose keys have another prefix in the file, as after Python's DataParallel.
  Checkpoint& add(std::string name, nn::Module& module, const LoadOptions& options);
  template <class Pointer>
  requires std::derived_from<std::remove_cvref_t<decltype(*std::declval<Pointer&>())>, nn::Module>
      Checkpoint& add(std::string name, Pointer& module, const LoadOptions& options) {
    SPOOLGRAD_REQUIRE(module, "Checkpoint", "the module '", name, "' is null");
    return add(std::move(name), *module, options);
  }

  /// Adds an optimizer of any kind, a sampler, or whatever has save() and load() for archives.
  Checkpoint& add(std::string name, optim::Optimizer& optimizer);
  template <detail::HasOnlyArchives T>
  Checkpoint& add(const std::string& name, T& object) {
    return add_archived(
        name, [&object](serialize::OutputArchive& to) { object.save(to); },
        [&object](serialize::InputArchive& from) { object.load(from); });
  }

  /// Adds a variable, such as the step or the best loss so far.
  template <class Number>
  requires std::is_arithmetic_v<Number> Checkpoint& add(const std::string& name, Number& number) {
    using Stored = std::conditional_t<std::is_integral_v<Number>, int64_t, double>;
    const auto get = [&number] { return Scalar(static_cast<Stored>(number)); };
    const auto set = [&number](const Scalar& saved) {
      const auto value = saved.to<Stored>();
      if constexpr (std::is_integral_v<Number>) {
        SPOOLGRAD_CHECK(static_cast<Stored>(static_cast<Number>(value)) == value, value,
                        " is out of the range of the variable's type");
      }
      number = static_cast<Number>(value);
    };
    return add_number(name, get, set);
  }

  /// Adds a variable that holds a tensor. It is loaded in place, so it must have the saved shape.
  Checkpoint& add(std::string name, Tensor& tensor);

  /// Adds a generator from make_generator.
  Checkpoint& add(std::string name, const Generator& generator);

  /// Adds the default generators of the CPU and of every GPU, which dropout and shuffling draw
  /// from, as "default_generators". A GPU that only the file or only the machine has is left out.
  Checkpoint& add_default_generators();

  /// The state of all parts, under keys like "model.0.weight" and "step". It may share their
  /// memory.
  nn::StateDict state_dict() const;
  /// Restores every part. If one is missing or does not fit, it throws and all keep their values.
  /// `state` may have further parts, so a checkpoint of the model alone reads just the model.
  /// An optimizer's state follows the names that its parameters have in the other parts.
  void load_state_dict(const nn::StateDict& state);

 private:
  friend void no_adl::load(Checkpoint& checkpoint, const detail::LoadFrom& from);

  /// A part that is one value keeps it under the empty key.
  struct Part {
    std::function<nn::StateDict()> get;
    std::function<void(const nn::StateDict&)> set;
    const optim::FusedOptimizer* optimizer = nullptr;
    const optim::LRScheduler* scheduler = nullptr;
    /// For batches and loaders: the flag that `set` turns on, which a rollback must restore.
    bool* resume_flag = nullptr;
    /// Whether it takes the plain values of a file from PyTorch or libtorch as they are.
    bool reads_archive = false;
  };

  template <class Pointer>
  Checkpoint& add_object(std::string name, Pointer object) {
    Part part{[object] { return object->state_dict(); },
              [object](const nn::StateDict& state) { object->load_state_dict(state); }};
    if constexpr (std::is_convertible_v<Pointer, const optim::FusedOptimizer*>) {
      part.optimizer = object;
    }
    if constexpr (std::is_convertible_v<Pointer, const optim::LRScheduler*>)
      part.scheduler = object;
    if constexpr (requires { object->resume_flag(); }) part.resume_flag = &object->resume_flag();
    return add_part(std::move(name), std::move(part));
  }
  Checkpoint& add_archived(std::string name,
                           const std::function<void(serialize::OutputArchive&)>& write,
                           const std::function<void(serialize::InputArchive&)>& read);
  Checkpoint& add_number(std::string name, const std::function<Scalar()>& get,
                         const std::function<void(const Scalar&)>& set);
  Checkpoint& add_value(std::string name, const std::function<Tensor()>& get,
                        const std::function<void(const Tensor&)>& set);
  Checkpoint& add_part(std::string name, Part part);
  OrderedDict<std::string, nn::StateDict> states_of_parts() const;
  void restore(const nn::StateDict& state, bool has_places, bool is_foreign);

  OrderedDict<std::string, Part> parts_;
};

}  // namespace spoolgrad
