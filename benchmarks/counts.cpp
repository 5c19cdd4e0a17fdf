// Counts on the emulator what a warm step of each model asks of a GPU, and prints a Markdown table.
// A launch is a kernel, a call of cuBLAS, a copy, a memset or a graph.
//
// usage: counts [NAME_PREFIX...]
//        counts --check PAGE [NAME_PREFIX...]    fails if the page's table lacks one of the rows
//        counts --update PAGE                    rewrites the page's table
#include <cuda_emulator.h>

#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "catalogue.h"

namespace benchmarks {
namespace {

constexpr const char* kMarker = "<!-- table: counts -->";
constexpr const char* kHeader =
    "| Workload | Launches | Fused | Captured | Host waits | Bytes uploaded | Bytes downloaded |\n"
    "|---|--:|--:|--:|--:|--:|--:|\n";

cuda_emulator::Counts counts_of(const Step& step) {
  const cuda_emulator::Counts before = cuda_emulator::counts();
  step();
  const cuda_emulator::Counts after = cuda_emulator::counts();
  return {.kernels_launched = after.kernels_launched + after.copies + after.graphs_launched -
                              before.kernels_launched - before.copies - before.graphs_launched,
          .synchronizations = after.synchronizations - before.synchronizations,
          .bytes_uploaded = after.bytes_uploaded - before.bytes_uploaded,
          .bytes_downloaded = after.bytes_downloaded - before.bytes_downloaded};
}

std::string row_of(const Workload& workload) {
  const Step step = workload.start().step;
  // The first steps make the optimizer's state and fill the cache of memory.
  for (int i = 0; i < 2; ++i) step();
  const cuda_emulator::Counts plain = counts_of(step);
  // A plan's first run makes no graph.
  const Step captured = spoolgrad::capture(step);
  const int64_t fused = counts_of(captured).kernels_launched;
  for (int i = 0; i < 6; ++i) captured();

  std::string row = "| `" + workload.name + "` |";
  for (const int64_t count :
       {plain.kernels_launched, fused, counts_of(captured).kernels_launched, plain.synchronizations,
        plain.bytes_uploaded, plain.bytes_downloaded}) {
    row.append(" ").append(std::to_string(count)).append(" |");
  }
  return row + '\n';
}

std::vector<Workload> chosen(const std::vector<std::string>& prefixes) {
  std::vector<Workload> all = model_workloads();
  for (const Workload& workload : gpu_workloads()) {
    if (workload.name.starts_with("gpu/") || workload.name.starts_with("host/")) {
      all.push_back(workload);
    }
  }
  if (prefixes.empty()) return all;
  std::vector<Workload> found;
  for (const std::string& prefix : prefixes) {
    const size_t before = found.size();
    for (const Workload& workload : all) {
      if (workload.name.starts_with(prefix)) found.push_back(workload);
    }
    if (found.size() == before) {
      throw std::invalid_argument("no workload's name starts with '" + prefix + "'");
    }
  }
  return found;
}

// A Markdown file, cut at the table that follows the marker.
struct Page {
  std::string before, table, after;
};

Page read_page(const std::string& path) {
  std::ifstream file(path);
  Page page;
  std::string line;
  while (std::getline(file, line) && line != kMarker) page.before += line + '\n';
  if (!file)
    throw std::invalid_argument("cannot find the line " + std::string(kMarker) + " in " + path);
  page.before += line + "\n\n";
  while (file.peek() == '\n') file.ignore();
  while (file.peek() == '|' && std::getline(file, line)) page.table += line + '\n';
  while (file.peek() == '\n') file.ignore();
  while (std::getline(file, line)) page.after += line + '\n';
  if (!page.after.empty()) page.after.insert(0, 1, '\n');
  return page;
}

void check(const std::string& path, const std::vector<Workload>& workloads) {
  const std::string table = read_page(path).table;
  std::string missing;
  for (const Workload& workload : workloads) {
    const std::string row = row_of(workload);
    if (table.find(row) == std::string::npos) missing += row;
  }
  if (!missing.empty()) {
    throw std::runtime_error("The table lacks these rows:\n" + missing +
                             "If that is meant, run: counts --update " + path);
  }
}

void update(const std::string& path) {
  const Page page = read_page(path);
  std::string table = kHeader;
  for (const Workload& workload : chosen({})) table += row_of(workload);
  std::ofstream file(path);
  if (!(file << page.before << table << page.after << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

void run(const std::vector<std::string>& words) {
  if (words.size() >= 2 && words[0] == "--check") {
    return check(words[1], chosen({words.begin() + 2, words.end()}));
  }
  if (words.size() == 2 && words[0] == "--update") return update(words[1]);
  if (!words.empty() && words[0].starts_with('-')) {
    throw std::invalid_argument(
        "usage: counts [--check PAGE] [NAME_PREFIX...]\n"
        "       counts --update PAGE");
  }
  const std::vector<Workload> workloads = chosen(words);
  std::cout << kHeader;
  for (const Workload& workload : workloads) std::cout << row_of(workload) << std::flush;
}

}  // namespace
}  // namespace benchmarks

int main(int argc, char** argv) {
  // No workload chooses its launches by values, so the slow kernels need not run.
  setenv("CUDA_EMULATOR_DRY_RUN", "1", /*replace=*/0);
  setenv("CUDA_EMULATOR_SMS", "132", /*replace=*/0);  // an H100's
  benchmarks::device = torch::kCUDA;
  try {
    benchmarks::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
