#pragma once

#include <spoolgrad/nn/io/checkpoint.h>

#include "common/training.h"

namespace examples {

/// The epochs that a run has yet to do, for a range-based loop. With --checkpoint, the end of each
/// saves `state`, the epoch and the random generators. With --resume, the loop starts from there.
class Epochs {
 public:
  struct Iterator {
    int operator*() const { return epochs->done_; }
    void operator++() const { epochs->finish_epoch(); }
    bool operator!=(int end) const { return epochs->done_ < end; }

    Epochs* epochs;
  };

  Epochs(const Flags& flags, spoolgrad::Checkpoint state);
  Epochs(const Epochs&) = delete;
  Epochs& operator=(const Epochs&) = delete;

  Iterator begin() { return {this}; }
  int end() const;

 private:
  void finish_epoch();

  /// A copy, some of which the checkpoint holds.
  Flags flags_;
  spoolgrad::Checkpoint state_;
  int done_ = 0;
};

}  // namespace examples
