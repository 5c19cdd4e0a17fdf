#pragma once

#include <spoolgrad/core/device.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace examples {

/// What the command line of a training example can change.
struct Flags {
  /// The folder of the data set. An example that has none leaves it empty, and has no --data.
  std::string data = {};
  /// An example that has no epochs makes this 0, and has no --epochs.
  int epochs = 1;
  int64_t seed = 0;
  spoolgrad::Device device = spoolgrad::kCPU;
  /// Asks for a short run, as the tests do: one epoch, unless --epochs is given. An example may
  /// cut down its data or its steps too.
  bool quick = false;
  /// An example that loops over examples::Epochs sets this, and has flags for the three below.
  bool resumable = false;
  std::string checkpoint = {};
  bool resume = false;
  /// The last epoch to do for now, or 0.
  int stop_after = 0;
  /// An example that reports no loss turns this off, and has no --log-dir.
  bool logs = true;
  std::string log_dir = {};
  /// An example that calls examples::export_model sets this, and has --export for the path.
  bool exports = false;
  std::string onnx = {};
};

/// A flag that one example adds: `{"--output", "Where the picture goes", &path}`.
struct Option {
  std::string flag;
  std::string help;
  std::variant<std::string*, int64_t*, double*, bool*> value;
};

/// The main() of a training example: reads the command line over `flags`, sets the seed and the
/// threads, and calls `train`. An error becomes one line and a status that is not zero.
int run(int argc, char** argv, const std::string& description, Flags flags,
        void (*train)(const Flags& flags), const std::vector<Option>& options = {});

}  // namespace examples
