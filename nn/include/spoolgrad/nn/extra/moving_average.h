#pragma once

#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/module_holder.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace spoolgrad::detail {
struct AverageState;
}

namespace spoolgrad::optim {

/// An exponential moving average (EMA) of a model's weights, which often does better than the last
/// weights. The numbers are those of Python's AveragedModel with get_ema_multi_avg_fn. It copies
/// the model's state_dict(), not the model, and keeps 16-bit weights in float32.
///
///     ExponentialMovingAverage average(model, 0.999);
///     ... optimizer.step(); average.update(); ...
///     { const auto averaged = average.apply(); evaluate(model); }
class ExponentialMovingAverage {
 public:
  /// Buffers, such as running statistics, are copied at each update; with `use_buffers`, those that
  /// are not integers are averaged too. A model that is passed by reference must outlive this.
  explicit ExponentialMovingAverage(nn::Module& model, double decay = 0.999,
                                    bool use_buffers = false);
  explicit ExponentialMovingAverage(std::shared_ptr<nn::Module> model, double decay = 0.999,
                                    bool use_buffers = false);
  template <class M>
  explicit ExponentialMovingAverage(const nn::ModuleHolder<M>& model, double decay = 0.999,
                                    bool use_buffers = false)
      : ExponentialMovingAverage(std::shared_ptr<nn::Module>(model.ptr()), decay, use_buffers) {}
  ExponentialMovingAverage(ExponentialMovingAverage&& other) noexcept;
  ExponentialMovingAverage& operator=(ExponentialMovingAverage&& other) noexcept;
  ~ExponentialMovingAverage();

  /// average = decay * average + (1 - decay) * weight. The first call copies the weights.
  void update();
  /// How many updates there have been.
  int64_t n_averaged() const;

  /// The decay, which may change between updates, also between the calls of a captured step.
  double decay() const;
  void set_decay(double decay);

  /// While one lives, the model has the averages in place of its own values.
  class [[nodiscard]] Applied {
   public:
    Applied(const Applied&) = delete;
    Applied& operator=(const Applied&) = delete;
    ~Applied();

   private:
    friend class ExponentialMovingAverage;
    explicit Applied(ExponentialMovingAverage& average);

    std::shared_ptr<detail::AverageState> state_;
    std::vector<Tensor> own_values_;
  };
  /// Lends the averages to the model, until the end of the result's scope.
  Applied apply();
  /// Writes the averages for good to the model, or to another with the same state_dict() keys.
  void copy_to(nn::Module& model) const;
  template <class Handle>
  requires requires(const Handle& handle) { static_cast<nn::Module&>(*handle); }
  void copy_to(const Handle& model) const {
    SPOOLGRAD_REQUIRE(model, "ExponentialMovingAverage::copy_to", "the model is null");
    copy_to(*model);
  }

  /// The averages under Python's keys, "module." and the model's own, and "n_averaged". They are
  /// not copied. The decay is not among them.
  nn::StateDict state_dict() const;
  /// Copies those in. If anything does not fit, it throws and changes nothing.
  void load_state_dict(const nn::StateDict& saved);

 private:
  detail::AverageState& state(const char* operation) const;

  std::shared_ptr<detail::AverageState> state_;
};

}  // namespace spoolgrad::optim
