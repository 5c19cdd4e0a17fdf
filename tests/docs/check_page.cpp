// usage: check_page PAGE.md [COMMAND...]
// Checks a page's links and excerpts, and that the commands print the output that it shows.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <utility>

#include "page.h"

namespace docs {
namespace {

namespace fs = std::filesystem;

bool is_source(const fs::path& file) {
  const fs::path ending = file.extension();
  return ending == ".cpp" || ending == ".h" || ending == ".inc" || ending == ".cu" ||
         ending == ".cuh";
}

// Blank lines and indentation do not count.
std::vector<std::string> code_of(const std::vector<Line>& lines) {
  std::vector<std::string> code;
  for (const Line& line : lines) {
    if (std::string text = trim(line.text); !text.empty()) code.push_back(std::move(text));
  }
  return code;
}

class PageCheck {
 public:
  explicit PageCheck(fs::path file) : file_(std::move(file)), page_(read_page(file_)) {}

  int faults() const { return faults_; }

  void check_links() {
    for (const auto& [number, target] : page_.link_targets) {
      if (target.find(':') != std::string::npos) continue;  // another site's
      const size_t hash = target.find('#');
      const fs::path linked = file_of(target);
      if (!fs::exists(linked)) {
        report(number, "the link " + target + " leads to no file");
      } else if (hash != std::string::npos && linked.extension() == ".md") {
        std::vector<std::string> anchors = read_page(linked).headings;
        for (std::string& anchor : anchors) anchor = anchor_of(anchor);
        if (std::count(anchors.begin(), anchors.end(), target.substr(hash + 1)) == 0) {
          report(number, "the link " + target + " leads to no heading");
        }
      }
    }
  }

  void check_excerpts() {
    for (const Block& block : page_.blocks) {
      if (!block.info.text.ends_with(" excerpt")) continue;
      fs::path source;
      for (const auto& [number, target] : page_.link_targets) {
        if (number < block.info.number && is_source(file_of(target))) source = file_of(target);
      }
      if (fs::exists(source)) {
        check_excerpt(block, source);
      } else {
        report(block.info.number, "an excerpt needs a link to its source file before it");
      }
    }
  }

  void check_output(const std::vector<std::string>& commands) {
    std::string output;
    for (const std::string& command : commands) output += run(command);
    std::vector<Line> printed = split_lines(output);
    std::vector<Line> shown;
    for (const Block& block : page_.blocks) {
      if (block.info.text != "output") continue;
      shown.insert(shown.end(), block.lines.begin(), block.lines.end());
    }
    const auto is_filler = [&](const Line& line) {
      return trim(line.text).empty() || is_heading(line.text);
    };
    std::erase_if(printed, is_filler);
    std::erase_if(shown, is_filler);

    const auto [expected, actual] = std::mismatch(
        shown.begin(), shown.end(), printed.begin(), printed.end(),
        [](const Line& a, const Line& b) { return trim_end(a.text) == trim_end(b.text); });
    if (expected == shown.end() && actual == printed.end()) return;
    report(expected == shown.end() ? 1 : expected->number,
           "the output differs\n  shown:   " +
               (expected == shown.end() ? "nothing more" : expected->text) +
               "\n  printed: " + (actual == printed.end() ? "nothing more" : actual->text) +
               "\nAll that was printed:\n" + output);
  }

 private:
  fs::path file_of(const std::string& target) const {
    const std::string path = target.substr(0, target.find('#'));
    return path.empty() ? file_ : file_.parent_path() / path;
  }

  // A lesson's program prints the headings of its page, so that a reader can keep their place.
  bool is_heading(const std::string& text) const {
    return text.starts_with("## ") &&
           std::count(page_.headings.begin(), page_.headings.end(), text.substr(3)) > 0;
  }

  // The runs of lines between the `// ...` must come in the source in the same order.
  void check_excerpt(const Block& block, const fs::path& source) {
    const std::vector<std::string> whole = code_of(read_lines(source));
    const std::vector<std::string> excerpt = code_of(block.lines);
    auto place = whole.begin();
    for (auto start = excerpt.begin(); start != excerpt.end();) {
      const auto stop = std::find(start, excerpt.end(), "// ...");
      place = std::search(place, whole.end(), start, stop);
      if (place == whole.end() && start != stop) {
        return report(block.info.number, source.filename().string() +
                                             " does not have the lines that begin: " + *start);
      }
      place += stop - start;
      start = stop == excerpt.end() ? stop : stop + 1;
    }
  }

  std::string run(const std::string& command) {
    std::string output;
    FILE* pipe = popen(command.c_str(), "r");
    for (int c = 0; pipe != nullptr && (c = std::fgetc(pipe)) != EOF;) {
      output += static_cast<char>(c);
    }
    if (pipe == nullptr || pclose(pipe) != 0) report(1, "this failed: " + command);
    return output;
  }

  void report(int line, const std::string& fault) {
    std::cout << file_.string() << ':' << line << ": " << fault << '\n';
    ++faults_;
  }

  fs::path file_;
  Page page_;
  int faults_ = 0;
};

}  // namespace
}  // namespace docs

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: check_page PAGE.md [COMMAND...]");
  docs::PageCheck check(argv[1]);
  check.check_links();
  check.check_excerpts();
  check.check_output({argv + 2, argv + argc});
  std::cout << "faults: " << check.faults() << '\n';
  return check.faults() == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
