// The operation table is complete: every function in the public headers of ops has a row.
#include <gtest/gtest.h>

#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "tests/ops/table/families.h"
#include "tests/support/expect.h"

namespace table {
namespace {

using Names = std::set<std::string>;

// Functions that libtorch lacks, or that only print. They have tests of their own.
const Names kWithoutRows = {"as_eigen", "assert_close", "from_eigen", "operator<<"};

// The name of the function that a line starts to declare, or nothing. Formatted code indents every
// line that is inside a class or a function, and no other.
std::string declared_name(const std::string& line) {
  if (line.empty() || std::isalpha(static_cast<unsigned char>(line[0])) == 0) return {};
  const size_t end = line.find('(');
  if (end == std::string::npos || line.find("Tensor") == std::string::npos) return {};
  const size_t space = line.rfind(' ', end);
  return space == std::string::npos ? "" : line.substr(space + 1, end - space - 1);
}

Names declared_in(std::istream& header) {
  Names names;
  bool in_detail = false;
  for (std::string line; std::getline(header, line);) {
    if (line.find("namespace") != std::string::npos && line.find("detail") != std::string::npos) {
      in_detail = !line.starts_with('}');
    }
    const std::string name = declared_name(line);
    if (!in_detail && !name.empty()) names.insert(name);
  }
  return names;
}

// The names that the rows exercise, with `_` and `_out` where they have those forms.
Names covered_names() {
  Names names = kWithoutRows;
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      names.insert(row.operation());
      if (row.forms.in_place != nullptr) names.insert(row.operation() + "_");
      if (row.forms.out != nullptr) names.insert(row.operation() + "_out");
    }
  }
  return names;
}

TEST(TableCoverage, EveryPublicOperationHasARow) {
  const Names covered = covered_names();
  const std::string folder = spoolgrad::test::test_dir() + "/../ops/include/spoolgrad/ops";
  Names all;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream header(entry.path());
    for (const std::string& name : declared_in(header)) {
      EXPECT_TRUE(covered.contains(name))
          << name << " in " << entry.path().filename() << " has no row in tests/ops/table";
      all.insert(name);
    }
  }
  // A scan that finds nothing would pass.
  for (const char* name : {"rsqrt", "add_out", "operator+", "split", "sort", "zeros"}) {
    EXPECT_TRUE(all.contains(name)) << "the scan missed " << name;
  }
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
