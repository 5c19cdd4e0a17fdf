#pragma once

#include <spoolgrad/nn/detail/archives.h>

#include <concepts>
#include <memory>
#include <vector>

namespace spoolgrad::detail {

/// An option of a parameter group that knows whether the user chose its value.
template <class T>
struct GroupOption {
  explicit GroupOption(const T& start) : value(start), initial(start) {}

  bool is_set() const { return chosen || value != initial; }

  T value;
  T initial;
  bool chosen = false;
};

/// Where an option keeps one number or one flag.
struct OptionSlot {
  const char* name;
  bool is_set;
  double* number = nullptr;
  bool* flag = nullptr;
};

}  // namespace spoolgrad::detail

/// Like SPOOLGRAD_ARG, for an option that a group takes from its optimizer unless it is set.
#define SPOOLGRAD_GROUP_OPTION(Type, name, initial)  \
 public:                                             \
  auto& name(const Type& new_##name) {               \
    name##_.value = new_##name;                      \
    name##_.chosen = true;                           \
    return *this;                                    \
  }                                                  \
  const Type& name() const { return name##_.value; } \
  Type& name() { return name##_.value; }             \
                                                     \
 private:                                            \
  ::spoolgrad::detail::GroupOption<Type> name##_ { initial }

namespace spoolgrad::optim {

/// The base of every optimizer's options.
class OptimizerOptions {
 public:
  OptimizerOptions() = default;
  OptimizerOptions(const OptimizerOptions&) = default;
  OptimizerOptions& operator=(const OptimizerOptions&) = default;
  virtual ~OptimizerOptions() = default;

  /// The learning rate, whatever the optimizer. These throw if the options have none.
  virtual double get_lr() const;
  virtual void set_lr(double rate);

  /// A copy of the same type. Derive from OptimizerCloneableOptions to have it.
  virtual std::unique_ptr<OptimizerOptions> clone() const = 0;

  /// Takes from `defaults` each option that has not been set here.
  virtual void inherit(const OptimizerOptions& defaults);

  /// Throws if an option is out of its range.
  virtual void check() const;

  /// For the library's own use: the values of a built-in optimizer's options, one by one.
  virtual std::vector<detail::OptionSlot> slots();

  /// Writes the options to an archive, or reads them. For custom ones, these throw unless
  /// overridden.
  virtual void serialize(spoolgrad::serialize::OutputArchive& archive) const;
  virtual void serialize(spoolgrad::serialize::InputArchive& archive);

  /// Whether both have the same type, and serialize the same values.
  friend bool operator==(const OptimizerOptions& a, const OptimizerOptions& b) {
    return a.equals(b);
  }

 private:
  bool equals(const OptimizerOptions& other) const;
};

/// Gives the options `Derived` their clone(), and get_lr() and set_lr() if they have an option
/// `lr`.
template <class Derived>
class OptimizerCloneableOptions : public OptimizerOptions {
 public:
  std::unique_ptr<OptimizerOptions> clone() const override {
    return std::unique_ptr<OptimizerOptions>(new Derived(static_cast<const Derived&>(*this)));
  }

  double get_lr() const override {
    if constexpr (has_lr()) {
      return static_cast<const Derived&>(*this).lr();
    } else {
      return OptimizerOptions::get_lr();
    }
  }

  void set_lr(double rate) override {
    if constexpr (has_lr()) {
      static_cast<Derived&>(*this).lr(rate);
    } else {
      OptimizerOptions::set_lr(rate);
    }
  }

 private:
  static constexpr bool has_lr() {
    return requires(Derived changed, const Derived read) {
      changed.lr(1.0);
      { read.lr() } -> std::convertible_to<double>;
    };
  }
};

}  // namespace spoolgrad::optim
