#include "common/training.h"

#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/error.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/process.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <filesystem>
#include <iostream>

#include "common/files.h"

namespace examples {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

template <class Number>
void add_number(CLI::App& app, const char* flag, Number& number, int64_t least, int64_t most,
                const char* help) {
  // CLI11 would read a number with a leading zero as octal.
  const auto decimal = [](std::string text) {
    while (text.size() > 1 && text[0] == '0') text.erase(0, 1);
    return text;
  };
  app.add_option(flag, number, help)
      ->transform(decimal)
      ->check(CLI::Range(least, most).description(""))
      ->type_name("N");
}

void add_option(CLI::App& app, const Option& option) {
  if (auto* const* text = std::get_if<std::string*>(&option.value)) {
    app.add_option(option.flag, **text, option.help);
  } else if (auto* const* count = std::get_if<int64_t*>(&option.value)) {
    add_number(app, option.flag.c_str(), **count, 0, INT32_MAX, option.help.c_str());
  } else if (auto* const* number = std::get_if<double*>(&option.value)) {
    app.add_option(option.flag, **number, option.help);
  } else {
    app.add_flag(option.flag, *std::get<bool*>(option.value), option.help);
  }
}

void add_resume_options(CLI::App& app, Flags& flags) {
  CLI::Option* checkpoint =
      app.add_option("--checkpoint", flags.checkpoint, "A new file, saved after each epoch")
          ->type_name("PATH");
  app.add_flag("--resume", flags.resume, "Goes on from the checkpoint")->needs(checkpoint);
  add_number(app, "--stop-after", flags.stop_after, 0, 1'000'000,
             "Ends after this epoch, with the schedule of the whole run");
}

}  // namespace

int run(int argc, char** argv, const std::string& description, Flags flags,
        void (*train)(const Flags& flags), const std::vector<Option>& options) {
  std::string device = flags.device.str();
  int threads = spoolgrad::get_num_threads();
  CLI::App app(description);
  app.allow_windows_style_options(false);  // "/data/a.csv" is a path there too
  app.option_defaults()->always_capture_default();
  if (!flags.data.empty()) {
    app.add_option("--data", flags.data, "The folder of the data set")->type_name("DIR");
  }
  for (const Option& option : options) add_option(app, option);
  if (flags.epochs > 0) {
    add_number(app, "--epochs", flags.epochs, 1, 1'000'000, "Passes over the training data");
  }
  if (flags.resumable) add_resume_options(app, flags);
  if (flags.logs) {
    app.add_option("--log-dir", flags.log_dir, "Writes the curve there, for TensorBoard")
        ->type_name("DIR");
  }
  if (flags.exports) {
    app.add_option("--export", flags.onnx, "Writes the trained model as ONNX")->type_name("PATH");
  }
  app.add_option("--device", device, "cpu, cuda or cuda:INDEX")->type_name("NAME");
  app.add_flag("--quick", flags.quick, "A short run, to see that all works");
  add_number(app, "--seed", flags.seed, 0, UINT32_MAX, "Decides the first weights and the order");
  add_number(app, "--threads", threads, 1, 1024, "Threads to use; the results do not depend on it");

  try {
    app.parse(argc, argv);
    if (flags.quick && flags.epochs > 0 && app.count("--epochs") == 0) flags.epochs = 1;
    SPOOLGRAD_CHECK(flags.resume || !std::filesystem::is_regular_file(to_path(flags.checkpoint)),
                    "'", flags.checkpoint,
                    "' exists; add --resume to go on from it, or remove it or ",
                    "choose another --checkpoint to start afresh");
    check_folder_of("--export", flags.onnx);
    flags.device = device;
    // Where there is no such GPU, this says why before any data is read.
    if (flags.device.is_cuda()) spoolgrad::cuda::synchronize(flags.device.index());
    spoolgrad::set_num_threads(threads);
    spoolgrad::manual_seed(flags.seed);
    train(flags);
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "error: " << error.what() << " (see --help)\n";
    return kBadUsage;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return kFailure;
  }
}

}  // namespace examples
