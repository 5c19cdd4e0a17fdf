// The operation table is complete: every function in the public headers of ops has a row, and so
// has every method of Tensor that computes.
#include <gtest/gtest.h>

#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "tests/ops/table/families.h"
#include "tests/support/expect.h"

namespace table {
namespace {

using Names = std::set<std::string>;

// What libtorch lacks, what only describes a tensor or moves it to a GPU, and the methods that
// manage its history or its storage. They have tests of their own.
const Names kWithoutRows = {"assert_close",
                            "operator<<",
                            "set_name",
                            "cuda",
                            "requires_grad",
                            "requires_grad_",
                            "set_requires_grad",
                            "is_leaf",
                            "grad_fn",
                            "output_nr",
                            "backward",
                            "grad",
                            "mutable_grad",
                            "retain_grad",
                            "retains_grad",
                            "register_hook",
                            "remove_hook",
                            "set_data",
                            "is_pinned",
                            "pin_memory",
                            "storage",
                            "has_storage",
                            "set_",
                            "type",
                            "toString",
                            "print",
                            "is_sparse",
                            "is_quantized",
                            "is_meta",
                            "is_mps",
                            "is_inference"};

// The public functions that are declared at this indentation, and mention `word`. Formatted code
// indents the rest of a declaration and its body further.
Names declared_in(std::istream& header, size_t indent, const std::string& word) {
  Names names;
  bool is_public = true;
  for (std::string line; std::getline(header, line);) {
    if (line.starts_with("namespace") && line.ends_with("detail {")) is_public = false;
    if (line.starts_with("}  // namespace") && line.ends_with("detail")) is_public = true;
    if (line.ends_with("private:") || line.ends_with("public:")) {
      is_public = line.ends_with("public:");
      continue;
    }
    if (line == "};") is_public = true;
    if (line.find_first_not_of(' ') != indent || std::isalpha(line[indent]) == 0) continue;
    if (line.starts_with("SPOOLGRAD_")) continue;
    for (std::string more; line.find_first_of(";{") == line.npos && std::getline(header, more);) {
      line += " " + more;
    }
    line.resize(std::min(line.find('{'), line.size()));
    const size_t end = line.find('(');
    if (!is_public || end == line.npos || line.find(word) == line.npos) continue;
    const size_t start = line.rfind(' ', end) + 1;
    if (start > indent) names.insert(line.substr(start, end - start));
  }
  return names;
}

// The same for a header of the library, or all in a folder.
Names declared_in(const std::string& path, size_t indent, const std::string& word) {
  const std::filesystem::path place = spoolgrad::test::test_dir() + "/../" + path;
  if (!is_directory(place)) {
    std::ifstream header(place);
    return declared_in(header, indent, word);
  }
  Names names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(place)) {
    if (entry.path().parent_path().filename() == "detail") continue;
    std::ifstream header(entry.path());
    if (entry.is_regular_file()) names.merge(declared_in(header, indent, word));
  }
  return names;
}

// The first arguments of the lines of a header that call `macro`, each put for the @ of each form.
Names listed_in(const std::string& path, const std::string& macro, const Names& forms) {
  std::ifstream header(spoolgrad::test::test_dir() + "/../" + path);
  Names names;
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with(macro + "(")) continue;
    const size_t start = macro.size() + 1;
    const std::string name = line.substr(start, line.find_first_of(",)") - start);
    for (std::string form : forms) names.insert(form.replace(form.find('@'), 1, name));
  }
  return names;
}

// What the list of regular elementwise operations declares.
Names listed_elementwise(const Names& unary_forms, const Names& binary_forms) {
  const std::string list = "core/include/spoolgrad/core/elementwise_list.inc";
  Names names = listed_in(list, "SPOOLGRAD_UNARY", unary_forms);
  names.merge(listed_in(list, "SPOOLGRAD_BINARY", binary_forms));
  names.merge(listed_in(list, "SPOOLGRAD_BINARY_OF_TENSORS", binary_forms));
  names.merge(listed_in(list, "SPOOLGRAD_FUNCTION", {"@"}));
  return names;
}

Names public_functions() {
  const std::string folder = "ops/include/spoolgrad/ops";
  Names names = declared_in(folder, 0, "Tensor");
  names.merge(listed_elementwise({"@", "@_", "@_out"}, {"@", "@_out"}));
  names.merge(listed_in(folder + "/operators.h", "SPOOLGRAD_OPERATOR", {"operator@"}));
  return names;
}

Names public_methods() {
  Names names = declared_in("core/include/spoolgrad/core/methods", 0, "");
  names.merge(listed_elementwise({"@", "@_"}, {"@", "@_"}));
  // The class's own methods describe a tensor, but for those that return one.
  names.merge(declared_in("core/include/spoolgrad/core/tensor.h", 2, "  Tensor "));
  return names;
}

// The names that the rows call, with `_`, `=` and `_out` where they have those forms.
Names covered_names(bool as_methods) {
  const Names functions = public_functions();
  Names names = kWithoutRows;
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      const std::string name = row.operation();
      const bool is_operator = name.starts_with("operator");
      // A row's first form calls the function, or the method if there is only that.
      const bool calls_method = row.forms.method != nullptr || !functions.contains(name);
      if (!as_methods || calls_method || is_operator) names.insert(name);
      if (row.forms.in_place != nullptr) names.insert(name + (is_operator ? "=" : "_"));
      if (row.forms.out != nullptr) names.insert(name + "_out");
    }
  }
  return names;
}

void expect_covered(const Names& declared, const Names& covered, const Names& some_declared) {
  for (const std::string& name : declared) {
    EXPECT_TRUE(covered.contains(name)) << name << " has no row in tests/ops/table";
  }
  // A scan that finds nothing would pass.
  for (const std::string& name : some_declared) {
    EXPECT_TRUE(declared.contains(name)) << "the scan missed " << name;
  }
}

TEST(TableCoverage, EveryPublicFunctionHasARow) {
  expect_covered(
      public_functions(), covered_names(/*as_methods=*/false),
      {"rsqrt", "add_out", "mul_out", "atan2", "conj", "operator+", "split", "sort", "zeros"});
}

TEST(TableCoverage, EveryMethodHasARow) {
  expect_covered(public_methods(), covered_names(/*as_methods=*/true),
                 {"view", "exp_", "operator+=", "equal", "topk", "detach", "set_name"});
}

TEST(TableCoverage, NoExemptionOutlivesItsName) {
  Names declared = public_functions();
  declared.merge(public_methods());
  for (const std::string& name : kWithoutRows) EXPECT_TRUE(declared.contains(name)) << name;
}

TEST(TableCoverage, TheScanSeesDeclarationsOfAnyShape) {
  std::istringstream header(R"(namespace detail {
Tensor hidden(Tensor x);
}  // namespace detail
/// Tensor comment(int);
std::tuple<Tensor, Tensor>
after_its_type(int64_t size);
void wrapped(int64_t size,
             const Tensor& x);
inline Tensor defined(Tensor x) {
  return called(Tensor(x));
}
int unrelated(int x);
)");
  EXPECT_EQ(declared_in(header, 0, "Tensor"), (Names{"after_its_type", "defined", "wrapped"}));
}

TEST(TableCoverage, RowNamesAreUnique) {
  Names names;
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      EXPECT_TRUE(names.insert(row.name).second) << row.name;
    }
  }
}

}  // namespace
}  // namespace table
