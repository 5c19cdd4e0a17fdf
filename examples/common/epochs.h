#pragma once

#include <spoolgrad/nn/io/checkpoint.h>

#include <cstdint>
#include <optional>
#include <string>

#include "common/curve.h"
#include "common/progress.h"
#include "common/training.h"

namespace examples {

/// The epochs that a run has yet to do, for a range-based loop, which gets the Progress of each and
/// ends with the loss curve. With --checkpoint, the end of each saves `state`, the epoch, the curve
/// and the random generators. With --resume, the loop starts from there.
class Epochs {
 public:
  struct End {};
  struct Iterator {
    Progress& operator*() const { return epochs->current_.value(); }
    void operator++() const { epochs->finish_epoch(); }
    bool operator!=(End /*end*/) const { return epochs->current_.has_value(); }

    Epochs* epochs;
  };

  /// Each epoch has `steps` steps. `measure` names what they report.
  Epochs(const Flags& flags, spoolgrad::Checkpoint state, int64_t steps,
         std::string measure = "loss");
  Epochs(const Epochs&) = delete;
  Epochs& operator=(const Epochs&) = delete;

  Iterator begin();
  End end() const { return {}; }

 private:
  void start_epoch_or_stop();
  void finish_epoch();

  /// A copy, some of which the checkpoint holds.
  Flags flags_;
  spoolgrad::Checkpoint state_;
  int64_t steps_;
  int done_ = 0;
  Curve curve_;
  std::optional<Progress> current_;
};

}  // namespace examples
