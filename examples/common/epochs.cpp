#include "common/epochs.h"

#include <spoolgrad/nn/io/serialize.h>

#include <cstdio>
#include <utility>

namespace examples {

Epochs::Epochs(const Flags& flags, spoolgrad::Checkpoint state, int64_t steps, std::string measure)
    : flags_(flags),
      state_(std::move(state)),
      steps_(steps),
      curve_(flags.log_dir, std::move(measure)) {
  state_.add("epoch", done_).add("curve", curve_).add_default_generators();
  state_.add("epochs", flags_.epochs).add("seed", flags_.seed).add("quick", flags_.quick);
  if (!flags.resume) return;

  spoolgrad::load(state_, flags.checkpoint);
  // These two decide what the data is, and which part of it is kept for the test.
  SPOOLGRAD_CHECK(flags_.seed == flags.seed && flags_.quick == flags.quick, "'", flags.checkpoint,
                  "' is from a run with --seed ", flags_.seed,
                  flags_.quick ? " and" : " and without", " --quick; resume it with the same");
  SPOOLGRAD_CHECK(done_ >= 0 && done_ <= flags.epochs, "'", flags.checkpoint, "' has done ", done_,
                  " epochs, but --epochs is ", flags.epochs);
  std::printf("resuming after epoch %d\n", done_);
  if (flags_.epochs != flags.epochs) {
    std::printf("the run began with --epochs %d, so its learning rates may change course\n",
                flags_.epochs);
    flags_.epochs = flags.epochs;
  }
}

Epochs::Iterator Epochs::begin() {
  start_epoch_or_stop();
  return {this};
}

void Epochs::start_epoch_or_stop() {
  current_.reset();
  if (done_ < flags_.epochs && (flags_.stop_after == 0 || done_ < flags_.stop_after)) {
    current_.emplace(done_, flags_.epochs, steps_, curve_);
  } else {
    curve_.finish();
  }
}

void Epochs::finish_epoch() {
  ++done_;
  if (!flags_.checkpoint.empty()) spoolgrad::save(state_, flags_.checkpoint);
  start_epoch_or_stop();
}

}  // namespace examples
