#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <sstream>
#include <type_traits>
#include <typeinfo>

namespace spoolgrad::detail {

/// Collects the options that a module prints, as in `ELU(alpha=1, inplace=true)`.
class OptionPrinter {
 public:
  /// Starts with the name of the module's type: "ReLU" for ReLUImpl.
  explicit OptionPrinter(const std::type_info& impl);

  template <class Value>
  OptionPrinter& add(const char* name, const Value& value) {
    start_option(name) << value;
    return *this;
  }
  OptionPrinter& add_if_true(const char* name, bool flag) { return flag ? add(name, flag) : *this; }
  /// For a module that prints one value and no name for it.
  void add_unnamed(double value) { text_ << value; }

  /// Prints the name, and the options in parentheses.
  void print(std::ostream& out) const;

 private:
  std::ostream& start_option(const char* name);

  std::ostringstream text_;
  const char* separator_ = "";
};

/// Module::run_forward for a function of one tensor, compiled once for all such modules.
Tensor run_stateless(const nn::Module& module, const Tensor& input,
                     Tensor (*body)(const nn::Module&, const Tensor&));

struct NoOptions {};

/// A module from one tensor to one tensor that has no parameters or buffers. `Derived` gives
/// `forward_body(input)`, and if it has options, `extra_repr(printer)` to print them. A module
/// of several inputs gives a `forward` of its own instead.
///
/// A constructor in `Derived` would make every program compile that module, used or not. Put it in
/// a class template between the two, as PadModule does, or in a source file.
template <class Derived, class Options = NoOptions>
class StatelessModule : public nn::Cloneable<Derived> {
 public:
  using OptionPrinter = detail::OptionPrinter;

  StatelessModule() = default;
  explicit StatelessModule(const Options& chosen) : options(chosen) {}

  Tensor forward(const Tensor& input) { return run_stateless(*this, input, call_body); }

  void reset() override {}
  void pretty_print(std::ostream& out) const override {
    OptionPrinter printer(typeid(Derived));
    if constexpr (!std::is_same_v<Options, NoOptions>) {
      static_cast<const Derived&>(*this).extra_repr(printer);
    }
    printer.print(out);
  }

  Options options;

 private:
  static Tensor call_body(const nn::Module& module, const Tensor& input) {
    return static_cast<const Derived&>(module).forward_body(input);
  }
};

}  // namespace spoolgrad::detail
