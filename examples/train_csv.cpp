// Learns to predict one column of a CSV file from the others, and tests that on held-out rows.
//
//   train_csv examples/data/birds.csv --target species
//   train_csv examples/data/flats.csv --target rent

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "common/epochs.h"
#include "common/export.h"
#include "common/table_features.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kFewestRows = 10;
constexpr int64_t kHeldOutOneIn = 5;
constexpr int64_t kBatchSize = 32;
constexpr int64_t kWidth = 64;
/// Whole numbers with up to this many different values are taken for classes.
constexpr int64_t kMostNumberedClasses = 10;
constexpr int64_t kMostClasses = 1000;

struct {
  std::string file, target, task = "auto", ignore;
  std::string encoding = "UTF-8", dtype = "auto", separator, decimal, header = "auto", text_columns,
              missing;
  int64_t skip_rows = -1;
} settings;

std::vector<std::string> split_at_commas(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

data::Table read_table() {
  const auto character = [](const char* flag, const std::string& text) {
    if (text == "tab" || text == "\\t") return '\t';
    SPOOLGRAD_CHECK(text.size() == 1, flag, " takes one character, not '", text, "'");
    return text[0];
  };
  SPOOLGRAD_CHECK(!settings.file.empty(), "give a CSV file (see --help)");
  SPOOLGRAD_CHECK(settings.header == "auto" || settings.header == "yes" || settings.header == "no",
                  "--header takes auto, yes or no, not '", settings.header, "'");
  SPOOLGRAD_CHECK(
      settings.dtype == "auto" || settings.dtype == "float32" || settings.dtype == "float64",
      "--dtype takes auto, float32 or float64, not '", settings.dtype, "'");
  auto options = data::CsvOptions().encoding(settings.encoding);
  options.text_columns(split_at_commas(settings.text_columns));
  if (settings.dtype != "auto") options.dtype(settings.dtype == "float32" ? kFloat32 : kFloat64);
  if (!settings.separator.empty()) options.separator(character("--separator", settings.separator));
  if (!settings.decimal.empty()) options.decimal(character("--decimal", settings.decimal));
  if (!settings.missing.empty()) options.missing(split_at_commas(settings.missing));
  if (settings.header != "auto") options.header(settings.header == "yes");
  if (settings.skip_rows >= 0) options.skip_rows(settings.skip_rows);
  // An ignored column may hold anything.
  for (const std::string& name : split_at_commas(settings.ignore)) {
    options.text_columns().push_back(name);
  }
  return data::read_csv(settings.file, options);
}

/// The different values of a vector, in ascending order.
Tensor distinct(const Tensor& values) {
  const Tensor sorted = std::get<0>(values.sort());
  const Tensor rest = sorted.slice(0, 1);
  return cat({sorted.slice(0, 0, 1), rest.masked_select(rest != sorted.slice(0, 0, -1))});
}

bool should_classify(const Tensor& classes, bool is_text) {
  const std::string& task = settings.task;
  SPOOLGRAD_CHECK(task == "auto" || task == "classify" || task == "regress",
                  "--task takes auto, classify or regress, not '", task, "'");
  SPOOLGRAD_CHECK(task != "regress" || !is_text, "the target is text, so it cannot be regressed");
  if (task != "auto") return task == "classify";
  return is_text || (classes.numel() <= kMostNumberedClasses && classes.equal(classes.round()));
}

/// Trains a new network on `training` and returns its outputs for `held_out`.
Tensor fit_and_predict(const data::Example<>& training, const Tensor& held_out, int64_t outputs,
                       const examples::Flags& flags) {
  const bool classify = training.target.scalar_type() == kInt64;
  nn::Sequential model{nn::Linear(held_out.size(1), kWidth), nn::ReLU(), nn::Linear(kWidth, kWidth),
                       nn::ReLU(), nn::Linear(kWidth, outputs)};
  model->to(flags.device);
  optim::AdamW optimizer(model->parameters(), optim::AdamWOptions(3e-3).weight_decay(0.1));
  const auto step = capture_static([&](const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = classify ? nn::functional::cross_entropy(model(x), y)
                           : nn::functional::mse_loss(model(x).squeeze(1), y);
    loss.backward();
    optimizer.step();
    return loss;
  });

  const auto batches =
      data::batches(training.data.to(flags.device), training.target.to(flags.device), kBatchSize);
  // Another file or target could have the same shapes, and must not be resumed.
  const Tensor summary =
      cat({training.data, training.target.unsqueeze(1).to(kFloat32)}, 1).abs().mean(0);
  Tensor saved_summary = summary.clone();
  Checkpoint state;
  state.add("model", model).add("optimizer", optimizer).add("data", saved_summary);
  examples::Epochs epochs(flags, state, batches.size());
  SPOOLGRAD_CHECK(allclose(saved_summary, summary), "'", flags.checkpoint,
                  "' is from a run on other data; resume it with the same file and --target");
  for (examples::Progress& progress : epochs) {
    for (auto [x, y] : batches) progress.step(step(x, y).item<double>());
  }
  examples::export_model(flags.onnx, *model, OnnxOptions().input_names({"features"}),
                         held_out.to(flags.device));
  const NoGradGuard no_grad;
  return model(held_out.to(flags.device)).cpu();
}

void classify(const data::Example<>& training, const data::Example<>& test, const Tensor& classes,
              const examples::Flags& flags) {
  const Tensor labels = (training.target.unsqueeze(1) == classes).to(kUInt8);
  const Tensor scores =
      fit_and_predict({training.data, labels.argmax(1)}, test.data, classes.numel(), flags);
  const auto accuracy = [&](const Tensor& chosen) {
    return (classes.index_select(0, chosen) == test.target).to(kFloat64).mean().item<double>();
  };
  std::printf("held-out accuracy: %.3f (always the commonest class: %.3f)\n",
              accuracy(scores.argmax(1)), accuracy(labels.sum(0).argmax().unsqueeze(0)));
}

void regress(const data::Example<>& training, const data::Example<>& test,
             const examples::Flags& flags) {
  const Tensor mean = training.target.mean();
  const Tensor spread = training.target.std();
  const Tensor standard = ((training.target - mean) / spread).to(kFloat32);
  const Tensor outputs = fit_and_predict({training.data, standard}, test.data, 1, flags);
  const auto error = [&](const Tensor& predicted) {
    return (predicted - test.target).square().mean().sqrt().item<double>();
  };
  std::printf("held-out root mean square error: %.4g (always the mean: %.4g)\n",
              error(outputs.squeeze(1).to(kFloat64) * spread + mean), error(mean));
}

void train(const examples::Flags& flags) {
  const data::Table table = read_table();
  SPOOLGRAD_CHECK(!settings.target.empty(), "say which column to predict, such as --target '",
                  examples::printable(table.columns.back()), "'");
  const int64_t target = table.index_of(settings.target);
  std::vector<int64_t> excluded;
  for (const std::string& name : split_at_commas(settings.ignore)) {
    excluded.push_back(table.index_of(name));
    SPOOLGRAD_CHECK(excluded.back() != target, "--ignore names the target");
  }
  excluded.push_back(target);

  const Tensor targets = table.values.select(1, target).to(kFloat64);
  const Tensor usable = arange(targets.numel()).masked_select(targets.isfinite());
  SPOOLGRAD_CHECK(usable.numel() >= kFewestRows, "only ", usable.numel(),
                  " rows have a target, and at least ", kFewestRows, " are needed");
  const Tensor shuffled = usable.index_select(0, randperm(usable.numel()));
  const Tensor test_rows = shuffled.slice(0, 0, usable.numel() / kHeldOutOneIn);
  const Tensor training_rows = shuffled.slice(0, test_rows.numel());

  const Tensor classes = distinct(targets.index_select(0, training_rows));
  SPOOLGRAD_CHECK(classes.numel() > 1, "the target is the same in all training rows");
  const bool is_classes = should_classify(distinct(targets.index_select(0, usable)),
                                          /*is_text=*/!table.labels[target].empty());
  SPOOLGRAD_CHECK(
      !is_classes || classes.numel() <= std::min(kMostClasses, training_rows.numel() / 2),
      "the target has ", classes.numel(), " different values in ", training_rows.numel(),
      " training rows, too many for classes; choose another --target or --task");

  const examples::Features features = examples::make_features(table, excluded, training_rows);
  for (const std::string& line : features.left_out) std::puts(line.c_str());
  std::puts(str(training_rows.numel(), " rows to train on, ", test_rows.numel(), " held out, ",
                targets.numel() - usable.numel(), " without a target; ", features.inputs.size(1),
                " features; ", is_classes ? str(classes.numel(), " classes") : "regression")
                .c_str());
  const auto part = [&](const Tensor& rows) {
    return data::Example<>{features.inputs.index_select(0, rows), targets.index_select(0, rows)};
  };
  if (is_classes) {
    classify(part(training_rows), part(test_rows), classes, flags);
  } else {
    regress(part(training_rows), part(test_rows), flags);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv, "Predicts one column of a CSV file from the others.",
      {.epochs = 20, .resumable = true, .exports = true}, train,
      {{"FILE", "The table", &settings.file},
       {"--target", "The column to predict", &settings.target},
       {"--task", "auto, classify or regress", &settings.task},
       {"--ignore", "Columns to leave out, as A,B", &settings.ignore},
       {"--encoding", "The file's encoding, such as windows-1252 or UTF-16", &settings.encoding},
       {"--dtype", "What numbers are rounded to: auto, float32 or float64", &settings.dtype},
       {"--separator", "The character between cells, or tab", &settings.separator},
       {"--decimal", "The decimal mark", &settings.decimal},
       {"--header", "Whether the first row has names: auto, yes or no", &settings.header},
       {"--skip-rows,--skip_rows", "Lines above the table; by default they are found",
        &settings.skip_rows},
       {"--text-columns,--text_columns", "Columns to read as text, as A,B", &settings.text_columns},
       {"--missing", "What stands for a missing value, as A,B", &settings.missing}});
}
