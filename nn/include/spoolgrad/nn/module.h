#pragma once

#include <spoolgrad/core/module_path.h>
#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/any_value.h>
#include <spoolgrad/nn/detail/archives.h>
#include <spoolgrad/nn/detail/module_tree.h>
#include <spoolgrad/nn/detail/tensors_in.h>
#include <spoolgrad/nn/detail/training_mode.h>
#include <spoolgrad/nn/io/load_options.h>

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <utility>
#include <vector>

namespace spoolgrad::nn {

template <class Contained>
class ModuleHolder;

/// A model's tensors under Python's names, such as "encoder.layers.0.linear1.weight".
using StateDict = OrderedDict<std::string, Tensor>;

/// The keys that load_state_dict skipped.
struct IncompatibleKeys {
  /// In the module alone.
  std::vector<std::string> missing_keys;
  /// In the state alone.
  std::vector<std::string> unexpected_keys;
  /// In both, with tensors that do not fit.
  std::vector<std::string> misshapen_keys;
};

/// A part of a model: a tree of named parameters, buffers and other modules. Derive from it,
/// register what the module owns in its constructor, and give it a `forward` of any signature.
class Module : public std::enable_shared_from_this<Module> {
 public:
  /// Sees a module after its forward, with the tensors among its arguments and in its result.
  using ForwardHook = std::function<void(Module& module, TensorList inputs, TensorList outputs)>;

  /// With no `name`, a module is called after its type. A copy shares its tensors and children.
  Module();
  explicit Module(std::string name);
  Module(const Module& other);
  Module(Module&& other) noexcept;
  Module& operator=(const Module& other);
  Module& operator=(Module&& other) noexcept;
  virtual ~Module();

  /// The name given to the constructor, or else that of the module's type. Programs pick out
  /// layers by it, so that of a built-in one is libtorch's: "torch::nn::Conv2dImpl".
  std::string name() const;

  /// Registers a tensor that is trained. An undefined one only reserves the name.
  Tensor& register_parameter(std::string name, Tensor tensor, bool requires_grad = true);
  /// Registers a tensor that belongs to the module's state but is not trained. One that is not
  /// `persistent` stays out of state_dict.
  Tensor& register_buffer(std::string name, Tensor tensor, bool persistent = true);

  /// Registers a child, and returns it.
  template <class M>
  std::shared_ptr<M> register_module(const std::string& name, std::shared_ptr<M> module) {
    const std::shared_ptr<Module> added = add_child(name, module);
    return added == module ? module : std::dynamic_pointer_cast<M>(added);
  }
  template <class M>
  std::shared_ptr<M> register_module(const std::string& name, const ModuleHolder<M>& module) {
    return register_module(name, module.ptr());
  }

  /// Puts another child in the place of a registered one, and returns it.
  template <class M>
  std::shared_ptr<M> replace_module(const std::string& name, std::shared_ptr<M> module) {
    replace_child(name, module);
    return module;
  }
  template <class M>
  std::shared_ptr<M> replace_module(const std::string& name, const ModuleHolder<M>& module) {
    return replace_module(name, module.ptr());
  }

  /// Removes a registered child.
  void unregister_module(const std::string& name);

  /// This module's parameters, then those of its descendants under names such as "encoder.0.bias".
  std::vector<Tensor> parameters(bool recurse = true) const;
  OrderedDict<std::string, Tensor> named_parameters(bool recurse = true) const;

  /// The same for buffers.
  std::vector<Tensor> buffers(bool recurse = true) const;
  OrderedDict<std::string, Tensor> named_buffers(bool recurse = true) const;

  /// The parameters and persistent buffers in Python's order: detached, but not copied.
  StateDict state_dict() const;
  /// Copies `state` into those tensors, converting dtypes and devices. If any key is missing,
  /// unexpected or misshapen it throws and changes nothing; unless `strict` is off, when it loads
  /// the keys that fit, of which there must be one, and returns the others.
  IncompatibleKeys load_state_dict(const StateDict& state, bool strict = true);
  IncompatibleKeys load_state_dict(const StateDict& state, const LoadOptions& options);
  /// The same, but it frees the tensors that nothing else holds while it copies them.
  IncompatibleKeys load_state_dict(StateDict&& state, bool strict = true);
  IncompatibleKeys load_state_dict(StateDict&& state, const LoadOptions& options);

  /// The same through an archive, whose other keys load() ignores.
  void save(serialize::OutputArchive& archive) const;
  void load(const serialize::InputArchive& archive);

  /// The modules registered with this one.
  std::vector<std::shared_ptr<Module>> children() const;
  OrderedDict<std::string, std::shared_ptr<Module>> named_children() const;

  /// The whole tree, parents first. `include_self` needs this module to be in a shared_ptr.
  std::vector<std::shared_ptr<Module>> modules(bool include_self = true) const;
  OrderedDict<std::string, std::shared_ptr<Module>> named_modules(
      const std::string& name_prefix = {}, bool include_self = true) const;

  /// What apply() takes: a function of a module or of its pointer, with or without its path.
  using ModuleApplyFunction = std::function<void(Module&)>;
  using ConstModuleApplyFunction = std::function<void(const Module&)>;
  using ModulePointerApplyFunction = std::function<void(const std::shared_ptr<Module>&)>;
  using NamedModuleApplyFunction = std::function<void(const std::string&, Module&)>;
  using ConstNamedModuleApplyFunction = std::function<void(const std::string&, const Module&)>;
  using NamedModulePointerApplyFunction =
      std::function<void(const std::string&, const std::shared_ptr<Module>&)>;

  /// Calls `function` on this module and on each descendant, parents first.
  void apply(const ModuleApplyFunction& function);
  void apply(const ConstModuleApplyFunction& function) const;
  void apply(const ModulePointerApplyFunction& function) const;
  void apply(const NamedModuleApplyFunction& function, const std::string& name_prefix = {});
  void apply(const ConstNamedModuleApplyFunction& function,
             const std::string& name_prefix = {}) const;
  void apply(const NamedModulePointerApplyFunction& function,
             const std::string& name_prefix = {}) const;

  /// Switches the whole tree between training and evaluation. A new module is training.
  virtual void train(bool on = true);
  void eval() { train(false); }
  virtual bool is_training() const noexcept { return mode_.is_training(); }

  /// Converts parameters, their gradients and buffers in place. Integer tensors keep their dtype,
  /// and running statistics have 32 bits at least. If it throws, nothing is converted.
  virtual void to(Device device, ScalarType dtype, bool non_blocking = false);
  virtual void to(ScalarType dtype, bool non_blocking = false);
  virtual void to(Device device, bool non_blocking = false);

  /// Drops the gradients of all parameters, or fills them with zeros.
  virtual void zero_grad(bool set_to_none = true);

  /// Unfreezes or freezes the parameters of the whole tree, except integers and tensors that are
  /// not leaves. Gradients stay, so an optimizer leaves a frozen parameter alone after zero_grad().
  Module& requires_grad_(bool requires_grad = true);

  /// A copy that shares no tensor with this module. What is tied within the module is tied within
  /// the copy. Derive from Cloneable to have it.
  virtual std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const;

  /// This module as a `T`, or null if it is none. For a holder, `as<Linear>()` is a LinearImpl*.
  template <class T>
  auto* as() noexcept {
    if constexpr (requires { typename T::ContainedType; }) {
      return dynamic_cast<typename T::ContainedType*>(this);
    } else {
      return dynamic_cast<T*>(this);
    }
  }
  template <class T>
  const auto* as() const noexcept {
    return const_cast<Module*>(this)->as<T>();
  }

  /// Describes this module, without its children, on one line.
  virtual void pretty_print(std::ostream& out) const;

  /// Calls `hook` after each forward, and returns a number to remove it by. Clones have no hooks.
  unsigned register_forward_hook(ForwardHook hook);
  void remove_forward_hook(unsigned id);

  /// Runs `body` as this module's forward: errors name its path, and its hooks see `inputs` (a
  /// tensor, or a std::tie of arguments) and the result. A call through a holder or a container
  /// does this; a forward that does it too can also be called directly.
  template <class Inputs, class Body>
  std::invoke_result_t<Body&> run_forward(const Inputs& inputs, Body&& body) const;

 protected:
  /// Positions of forward's arguments, and their values. See FORWARD_HAS_DEFAULT_ARGS.
  using DefaultArguments = std::vector<std::pair<size_t, AnyValue>>;

  /// Adds a parameter as it is, or puts it in the place of the one of that name.
  Tensor& set_parameter(const std::string& name, Tensor tensor);
  /// Puts another tensor in the place of a registered buffer.
  Tensor& replace_buffer(const std::string& name, Tensor tensor);

  OrderedDict<std::string, Tensor> parameters_;
  /// For a built-in module, the values of the options that reset() built it from.
  std::vector<double> built_options_;

 private:
  template <class Derived>
  friend class Cloneable;
  friend class AnyModule;
  friend class detail::ModuleTree;
  friend class ModuleDictImpl;
  friend class ModuleListImpl;
  friend class SequentialImpl;

  struct Hook {
    unsigned id;
    std::shared_ptr<ForwardHook> function;
  };

  virtual DefaultArguments default_arguments();
  void run_hooks(TensorList inputs, TensorList outputs) const;
  /// Throws the error again with the module's path added; returns if there is none to add.
  static void throw_with_path(const Error& error, TensorList inputs);

  std::shared_ptr<Module> add_child(const std::string& name, std::shared_ptr<Module> child);
  void replace_child(const std::string& name, std::shared_ptr<Module> child);
  void set_child(const std::string& name, std::shared_ptr<Module> child);
  /// A module that was copied has tensors that are still named after the original.
  void claim_tensors() const;
  void check_child(const char* operation, const std::string& name, const Module* child) const;
  /// A container with a separate list of its children throws, since that list would go stale.
  virtual void check_can_remove_child(const char* operation) const;
  std::shared_ptr<Module> shared_self() const;
  void convert_own_tensors(TensorOptions options);
  /// The dtype that to(dtype) gives the floating buffers.
  virtual ScalarType buffer_dtype(ScalarType dtype) const;
  /// Lets a module whose buffers come from its options follow a change to those.
  virtual void update_buffers();
  /// The member `weight` or `bias`, to which the program may have assigned another tensor; or null.
  virtual const Tensor* assignable_member(const std::string& name) const;
  /// The tensor that the program assigned to the member in place of a registered parameter, if any.
  const Tensor* assigned_in_place_of(const std::string& name, const Tensor& parameter) const;
  OrderedDict<std::string, Tensor> collect_state(bool as_assigned) const;
  OrderedDict<std::string, Tensor> named_tensors(OrderedDict<std::string, Tensor> Module::*kind,
                                                 bool recurse) const;

  // The steps of clone.
  void check_holds_only_children(size_t count) const;
  void rerun_reset(const Module& original, void (*reset)(Module&));
  Tensor tensor_to_register(OrderedDict<std::string, Tensor> Module::*kind, const std::string& name,
                            Tensor given) const;
  std::shared_ptr<Module> child_to_register(const std::string& name,
                                            std::shared_ptr<Module> given) const;
  void copy_state(const Module& original, const std::optional<Device>& device);
  virtual void overwrite_with(const Module& other);

  OrderedDict<std::string, Tensor> buffers_;
  std::unordered_set<std::string> unsaved_buffers_;
  detail::ModuleTree children_;
  std::vector<Hook> hooks_;
  unsigned next_hook_id_ = 0;
  std::optional<std::string> name_;
  detail::TrainingMode mode_;
};

template <class Inputs, class Body>
std::invoke_result_t<Body&> Module::run_forward(const Inputs& inputs, Body&& body) const {
  detail::ModuleFrame frame(children_);
  try {
    // Where a holder calls a forward that comes here again, the hooks run for the outer call.
    if (hooks_.empty() || frame.repeats_outer()) return body();
    const std::vector<Tensor> given = detail::tensors_in(inputs);
    if constexpr (std::is_void_v<std::invoke_result_t<Body&>>) {
      body();
      run_hooks(given, {});
    } else {
      decltype(auto) result = body();
      run_hooks(given, detail::tensors_in(result));
      return result;
    }
  } catch (const Error& error) {
    throw_with_path(error, detail::tensors_in(inputs));
    throw;
  }
}

/// Prints the module's tree.
std::ostream& operator<<(std::ostream& out, const Module& module);

/// Module::save and Module::load, as operators.
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const std::shared_ptr<Module>& module);
serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                    const std::shared_ptr<Module>& module);

}  // namespace spoolgrad::nn
