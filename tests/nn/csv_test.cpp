#include <gmock/gmock.h>
#include <spoolgrad/nn/data/csv.h>
#include <spoolgrad/ops/creation.h>

#include <locale>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using namespace std::string_literals;
using data::CsvOptions;
using data::parse_csv;
using ::testing::ElementsAre;
using Words = std::vector<std::string>;

/// A table on one line: "a|b / 1|<text> / nan|<other>".
std::string spelled(const data::Table& table) {
  std::string text;
  for (const std::string& name : table.columns) text += (text.empty() ? "" : "|") + name;
  const std::vector<double> values = table.values.to_vector<double>();
  for (int64_t i = 0; i < table.values.numel(); ++i) {
    const size_t column = i % table.columns.size();
    const Words& labels = table.labels[column];
    text += column == 0 ? " / " : "|";
    text += !labels.empty() && values[i] >= 0 ? "<" + labels.at(values[i]) + ">" : str(values[i]);
  }
  return text;
}

std::string read(std::string_view bytes, const CsvOptions& options = {}) {
  return spelled(parse_csv(bytes, options));
}

std::vector<double> values_of(std::string_view bytes, const CsvOptions& options = {}) {
  return parse_csv(bytes, options).values.to_vector<double>();
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Csv, ReadsOneTableHoweverItWasSaved) {
  for (const std::string& bytes : {
           "x,y,café\n1.5,-2,b\n3,,a\n"s,
           "x,y,café\r\n1.5,-2,b\r\n3,NA,a"s,
           "x,y,café\r1.5,-2,b\r3,#N/A,a\r\x1a"s,
           "\xef\xbb\xbf\"x\",\"y\",\"café\"\n\"1.5\",\"-2\",\"b\"\n\"3\",\"\",\"a\"\n"s,
           "x;y;café\n1,5;-2;b\n3;-;a\n"s,
           "x;y;café\r\r\n1.5;-2;b\r\r\n3;?;a\r\r\n"s,
           "x\ty\tcafé\n1,5\t−2\tb\n+3\t\ta\n"s,
           "x|y|café\n15e-1|-2.|b\n3|null|a\n"s,
           "x,y,café\n\"1,5\",-2,b\n3,nan,a\n"s,
           "x, y, café\n 1.5 , -2,\u00a0b\n3, , \"a\" \n"s,
           "\n\nx,y,café\n\n1.5,-2,b\n,,\n  \n3,,a\n\n"s,
           "sep=;\r\nx;y;café\r\n1,5;-2;b\r\n3;;a\r\n"s,
           "Results\nAs of May, 2024\n\nx,y,café\n1.5,-2,b\n3,,a\n"s,
           "Results, by x, y, and more\nx,y,café\n1.5,-2,b\n3,,a\n"s,
           ";Results;;;;\n;;;;;\n;x;y;café;;\n;1,5;-2;b;;\n;3;;a;;\n"s,
           "x,y,café\n1.5,-2,b,\n3,,a,\n"s,
           "x,y,café,\n1.5,-2,b\n3,,a\n"s,
       }) {
    SCOPED_TRACE(bytes);
    EXPECT_EQ(read(bytes), "x|y|café / 1.5|-2|<b> / 3|nan|<a>");
  }
}

TEST(Csv, TextIsUtf8UnlessTheOptionNamesAnEncoding) {
  const std::tuple<std::string, const char*, const char*> files[] = {
      {"town\n\xd2\xee\xec\xf1\xea", "windows-1251", "town / <Томск>"},
      {"a\n\x80 caf\xe9", "windows-1252", "a / <€ café>"},
      {"a\n\x93\x8c\x8b\x9e", "SHIFT_JIS", "a / <東京>"},
      // This converter holds the last letter back, in case an accent follows.
      {"a\nH\xe0 Lan", "windows-1258", "a / <Hà Lan>"},
      {utf16(u"\ufeffa\tb\r\n😀\t1,5\r\n", false), "UTF-16", "a|b / <😀>|1.5"},
      {utf16(u"\ufeffa\né", true), "UTF-16", "a / <é>"},
      {utf16(u"a\nx", false), "UTF-16LE", "a / <x>"}};
  for (const auto& [bytes, encoding, table] : files) {
    const auto read_as_utf8 = [text = bytes] { read(text); };
    EXPECT_ERROR(read_as_utf8(), "not text in UTF-8", "option encoding") << encoding;
    EXPECT_EQ(read(bytes, CsvOptions().encoding(encoding)), table);
  }
  EXPECT_ERROR(read("é\r\n\r\xe9\n"), "line 3:", "option encoding");
  EXPECT_ERROR(read("a\n\xc3"), "line 2:", "option encoding");
  EXPECT_ERROR(read("a,b\n1,\0"s), "line 2:", "control character");
  EXPECT_ERROR(read("PK\3\4"), "workbook", "as CSV");
  EXPECT_ERROR(read(utf16(u"\ufeffa", false) + "b", CsvOptions().encoding("UTF-16")), "in UTF-16");
  // The text grows to three times its bytes, and so takes several blocks.
  EXPECT_EQ(parse_csv(std::string(100'000, '\x80'), CsvOptions().encoding("windows-1252"))
                .columns[0]
                .size(),
            300'000U);
}

TEST(Csv, ValuesAreFloat64WhereFloat32WouldChangeAWholeNumber) {
  EXPECT_EQ(parse_csv("a,b\n0.1,16777216\n-inf,17179869184\n,1").values.dtype(), kFloat32);
  EXPECT_THAT(values_of("t,y\n1,0.1\n1700000001,2\n1700000002,"),
              ElementsAre(1, 0.1, 1700000001, 2, 1700000002, testing::IsNan()));
  const std::pair<const char*, double> numbers[] = {
      {"16777217", 16777217},
      {"-16 777 217", -16777217},
      {"1700000001,5", 1700000001.5},
      {"9007199254740992.0", 0x1p53},
      {"9007199254740994", 0x1p53 + 2},
      {"1.234567890123456789e+18", 1.234567890123456789e+18},
      {"4e38", 4e38},
      {"1e-60", 1e-60}};
  for (const auto& [text, value] : numbers) {
    EXPECT_THAT(values_of(str("a;b\nx;", text)), ElementsAre(0, value));
  }
  EXPECT_ERROR(read("a,b\n1,1e400"), "line 2, column 2", "beyond float64");
}

TEST(Csv, KeepsFractionalTimesApart) {
  EXPECT_THAT(values_of("day\n45292.5\n45292.500694\n45292.501389\n"),
              ElementsAre(45292.5, 45292.500694, 45292.501389));
  EXPECT_EQ(parse_csv("dt\n0.1\n0.10000000000000002\n0.1\n").values.dtype(), kFloat32);
}

TEST(Csv, MergesNoIdsUnlessTheDtypeIsGiven) {
  const char* ids = "id\n9007199254740992\n9007199254740993\n";
  EXPECT_ERROR(read(ids), "line 3", "'9007199254740993'", "text_columns", "option dtype");
  EXPECT_ERROR(read("id;b\n-99.999.999.999.999.999,0;1"), "more digits than float64");
  EXPECT_THAT(values_of(ids, CsvOptions().text_columns({"id"})), ElementsAre(0, 1));
  EXPECT_THAT(values_of(ids, CsvOptions().dtype(kFloat64)), ElementsAre(0x1p53, 0x1p53));
  EXPECT_SAME_BITS(parse_csv("a\n0.1", CsvOptions().dtype(kFloat64)).values,
                   full({1, 1}, 0.1, kFloat64));
  const auto single = CsvOptions().dtype(kFloat32);
  EXPECT_SAME_BITS(parse_csv("a\n16777217", single).values, full({1, 1}, 16777216.0));
  EXPECT_ERROR(read("a,b\n1,4e38", single), "line 2, column 2", "beyond float32");
  EXPECT_ERROR(read("a,b\n1,1e-60", single), "line 2, column 2", "beyond float32");
}

TEST(Csv, TextBecomesCodesOfSortedLabels) {
  const data::Table table = parse_csv("n,land\n1,ZA\nNA,DE\n3,NA\nNone,None\n5,\n");
  EXPECT_EQ(table.values.scalar_type(), kFloat32);
  EXPECT_THAT(table.labels, ElementsAre(Words{}, Words{"DE", "NA", "None", "ZA"}));
  EXPECT_EQ(spelled(table), "n|land / 1|<ZA> / nan|<DE> / 3|<NA> / nan|<None> / 5|nan");
  EXPECT_EQ(read("size\nS\nM\n2\nL"), "size / <S> / <M> / <2> / <L>");
  EXPECT_EQ(read("a,b\n1,NA\n2,null"), "a|b / 1|nan / 2|nan");
}

TEST(Csv, AsksAboutARareSpellingOfALabel) {
  std::string cats = "pet\ndog\n";
  for (int i = 0; i < 10; ++i) cats += "cat\n";
  EXPECT_ERROR(read(cats + "Cat"), "line 13", "'Cat' in 'pet' could be 'cat'", "text_columns");
  EXPECT_ERROR(read(cats + "cat."), "line 13", "'cat.'");
  EXPECT_THAT(parse_csv(cats + "Cat", CsvOptions().text_columns({"pet"})).labels[0],
              ElementsAre("Cat", "cat", "dog"));
  EXPECT_EQ(read("gene\nAA\nAa\naa"), "gene / <AA> / <Aa> / <aa>");
}

TEST(Csv, FindsAColumnInAnyLetterCase) {
  const data::Table table = parse_csv("n,N,Mass,a,a\n1,2,3,4,5");
  EXPECT_EQ(table.index_of("N"), 1);
  EXPECT_EQ(table.index_of("mass"), 2);
  EXPECT_ERROR(table.index_of("size"), "no column 'size'", "'n', 'N', 'Mass'");
  EXPECT_ERROR(table.index_of("a"), "2 columns called 'a'");
  EXPECT_EQ(read("ZIP\n007", CsvOptions().text_columns({"zip"})), "ZIP / <007>");
}

TEST(Csv, AnEmptyCellOfASingleColumnIsARow) {
  EXPECT_THAT(values_of("\r\n1\r\n2\r\n"), ElementsAre(1, 2));
  for (const char* bytes : {"heat\n1.5\n\"\"\n3.5\n", "\nheat\r\n1.5\r\n\r\n3.5\r\n\r\n\r\n",
                            ";heat;\n;1,5;\n;;\n;3,5;\n;;\n", "heat\r\r\n1.5\r\r\n \r\r\n3.5"}) {
    EXPECT_EQ(read(bytes), "heat / 1.5 / nan / 3.5") << bytes;
  }
  EXPECT_EQ(read("a\n\nx\n\"\"\n\n"), "a / nan / <x> / nan");
  EXPECT_ERROR(read("\"\"\n1\n2"), "line 1", "option header");
  EXPECT_EQ(read("\"\"\n1", CsvOptions().header(false)), "column_1 / nan / 1");
  EXPECT_EQ(read("\"\"\na,b\n\"\"\n1,2"), "a|b / 1|2");
}

TEST(Csv, QuotesHoldSeparatorsQuotesAndLines) {
  EXPECT_EQ(read("a,b\r\n\"x,;\r\n\r\n\"\"y\"\"\",1\r\n5\" disk,2"),
            "a|b / <x,;\n\n\"y\">|1 / <5\" disk>|2");
  EXPECT_ERROR(read("a,b\n\"x\ny\",1\nz,2\nw,oops\n"), "line 5, column 2", "'oops'");
  EXPECT_ERROR(read("a,b\n1,x\n2,\"y\n3,z\n"), "line 3, column 2", "not closed");
  EXPECT_ERROR(read("a,b\n1,\"x\n2,\"y\"\n"), "line 2, column 2", "not closed where");
}

TEST(Csv, FindsWhetherThereIsAHeader) {
  EXPECT_EQ(read("1,2,a\n3,4,b"), "column_1|column_2|column_3 / 1|2|<a> / 3|4|<b>");
  EXPECT_EQ(read("1,5;2,5\n3,5;4,5"), "column_1|column_2 / 1.5|2.5 / 3.5|4.5");
  EXPECT_EQ(read("0,0,0\n0.5,1.5,2.5"), "column_1|column_2|column_3 / 0|0|0 / 0.5|1.5|2.5");
  EXPECT_EQ(read("1,2,3\n4,5,6"), "column_1|column_2|column_3 / 1|2|3 / 4|5|6");
  EXPECT_EQ(read("0\n1"), "column_1 / 0 / 1");
  EXPECT_EQ(read("x,1999\ny,2500"), "column_1|column_2 / <x>|1999 / <y>|2500");
  EXPECT_EQ(read("1,\n3,4"), "column_1|column_2 / 1|nan / 3|4");
  EXPECT_EQ(read(",name\n0,x\n1,y"), "column_1|name / 0|<x> / 1|<y>");
  EXPECT_EQ(read("name,city\nx,y"), "name|city / <x>|<y>");
  EXPECT_THAT(parse_csv("a,b\n").values.sizes(), ElementsAre(0, 2));
  for (const char* unclear :
       {"id,2020\n1,2\n", "land,2019,2020\nx,1.5,2\n", "0,1\n0.5,2\n", "x,y\nx,z\n", "x,NA\ny,1\n",
        ",0,1\n0,5,6\n", ",0\n0,0.5\n", "0,1,2,3,4\n0,0,9,0,7\n", "land,2020\nx,1.5\n",
        "0,1,2,3\n5,7,9,1\n", "0,1,2\n3,4,5\n", "land,2019,2020\nx,1500,1600\n",
        "land,1990,2005\nx,12,15\n", "land,2021,2020\nx,1.5,2.5\n",
        "land,2000,2010,2020\nx,1234,2345,3456\n", "id,998,1000,1002\nx,0.1,0.2,0.1\n"}) {
    EXPECT_ERROR(read(unclear), "line 1", "option header");
  }
  EXPECT_EQ(read("id,2020\n1,2", CsvOptions().header(true)), "id|2020 / 1|2");
  EXPECT_EQ(read("x\ny", CsvOptions().header(false)), "column_1 / <x> / <y>");
}

TEST(Csv, DropsNoRowThatCouldBeAHeaderOrValues) {
  EXPECT_ERROR(read("a,b\n1,2,3\n4,5,6"), "line 1, column 3", "skip_rows to 1");
  EXPECT_ERROR(read("a,b\nx,y,z\nu,v,w"), "line 1, column 3", "skip_rows to 1");
  EXPECT_ERROR(read("price\n1,5\n2,5"), "line 1", "option separator");
  EXPECT_EQ(read("price\n1,5\n2,5", CsvOptions().separator(';')), "price / 1.5 / 2.5");
  EXPECT_EQ(read("\"\n\n1,2", CsvOptions().skip_rows(2)), "column_1|column_2 / 1|2");
  EXPECT_ERROR(read("Title\na,b\n1,2", CsvOptions().skip_rows(0)), "line 2, column 2");
}

TEST(Csv, TellsDecimalsFromThousandsOrAsks) {
  EXPECT_EQ(read("a;b\n1.234;1 234,5\n2,5;1.000,25"), "a|b / 1234|1234.5 / 2.5|1000.25");
  EXPECT_EQ(read("a;b\n1 234.125;1,5"), "a|b / 1234.12|1.5");
  EXPECT_ERROR(read("a b\n170 120\n182 135"), "line 3", "separator to a space");
  EXPECT_EQ(read("a\n170 120", CsvOptions().separator(';')), "a / 170120");
  EXPECT_EQ(read("a;b\n1,234;0,125"), "a|b / 1.234|0.125");
  EXPECT_EQ(read("a,b\n\"1,234\",1'000.5"), "a|b / 1234|1000.5");
  EXPECT_EQ(read("a,b\n1.234,-Inf"), "a|b / 1.234|-inf");
  EXPECT_EQ(read("a;b\n1,234E+02;1"), "a|b / 123.4|1");
  for (const char* unclear : {"a;b\n1;1,234", "a;b\n1;1.234", "a,b\n1,\"1,234\""}) {
    EXPECT_ERROR(read(unclear), "line 2, column 2", "option decimal");
  }
  EXPECT_EQ(read("a;b\n1;1,234", CsvOptions().decimal(',')), "a|b / 1|1.234");
  EXPECT_EQ(read("a;b\n1;1,234", CsvOptions().decimal('.')), "a|b / 1|1234");
  EXPECT_ERROR(read("a;b\n1;1,5", CsvOptions().decimal('.')), "line 2, column 2", "'1,5'");
  EXPECT_ERROR(read("a;b\n1;1,5\n2;2.5"), "line 2, column 2", "'1,5'", "alike");
}

TEST(Csv, RejectsWhatIsMalformedWithItsPlace) {
  EXPECT_ERROR(read("a,b\n1,2\n3\n"), "line 3, column 2", "has 1 cells");
  EXPECT_ERROR(read("a,b\n1,2\n3,4,5\n"), "line 3, column 3", "has 3 cells");
  EXPECT_ERROR(read("a,b\n1,2\n3,4x\n5,6"), "line 3, column 2", "'4x' in 'b'", "text_columns");
  EXPECT_ERROR(read("a,b\n1,2\n3,lost\n5,lost"), "line 3, column 2", "option missing");
  EXPECT_ERROR(read("a,b\n1,2\na,b\n3,4"), "option header");
  EXPECT_ERROR(read("a,b\n1,$5\n2,$6"), "line 2, column 2", "not a plain number");
  EXPECT_ERROR(read("a;b\n1;(5,50 €)"), "line 2, column 2", "not a plain number");
  EXPECT_ERROR(read("a,b\n1,5 %"), "line 2, column 2", "not a plain number");
  EXPECT_ERROR(read("a,b\n1,$5\n2,$6\n3,free"), "line 4, column 2", "'free'");
  EXPECT_ERROR(read("a,b\nx,1\ny,2\nTotal,3"), "line 4, column 1", "row of totals");
  EXPECT_EQ(read("a,b\nsum,1\ny,2\nsum,3"), "a|b / <sum>|1 / <y>|2 / <sum>|3");
  EXPECT_ERROR(read("a,b;c\nx,y;z"), "both ',' and ';'");
  EXPECT_ERROR(read("a b\n1 2\n3 4"), "line 3", "separator to a space");
  EXPECT_ERROR(read(" \n,,\n"), "has no rows");
  EXPECT_ERROR(read("1;2" + std::string(1 << 20, ';')), "line 1", "more than 1048576 columns");
}

TEST(Csv, HonoursOrRejectsEachOption) {
  EXPECT_EQ(read("a  b\n 1   2 ", CsvOptions().separator(' ')), "a|b / 1|2");
  EXPECT_EQ(read("a,b\n007,1", CsvOptions().text_columns({"a"})), "a|b / <007>|1");
  EXPECT_EQ(read("a,b\nNA,-99\nx,1", CsvOptions().missing(Words{"-99"})), "a|b / <NA>|nan / <x>|1");
  EXPECT_ERROR(read("a\n1", CsvOptions().text_columns({"b"})), "no column 'b'", "are 'a'");
  EXPECT_ERROR(read("a\n1", CsvOptions().dtype(kInt64)), "dtype must", "int64");
  for (const char* unknown : {"Klingon", ""}) {
    EXPECT_ERROR(read("a\n1", CsvOptions().encoding(unknown)), "option encoding", "iconv -l");
  }
  EXPECT_ERROR(read("a\n1", CsvOptions().separator('"')), "separator must");
  EXPECT_ERROR(read("a\n1", CsvOptions().decimal(';')), "decimal must");
  EXPECT_ERROR(read("a\n1", CsvOptions().skip_rows(-1)), "skip_rows must");
  EXPECT_ERROR(read("a\n1", CsvOptions().skip_rows(INT64_MAX)), "no rows after");
}

TEST(Csv, IgnoresTheLocale) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  EXPECT_EQ(read("a\n1.125"), "a / 1.125");
  EXPECT_ERROR(read("a\n1" + std::string(1000, '\n') + "x"), "line 1002,");
  std::locale::global(before);
}

TEST(Csv, ReadsAndChecksAFileFarBeyondItsFirstRows) {
  std::string text = "n,parity\n";
  for (int i = 0; i < 5000; ++i) text += std::to_string(i) + (i % 2 == 0 ? ",even\n" : ",odd\n");
  const test::TempFolder folder;
  folder.write("good.csv", text);
  folder.write("bad.csv", text + "1,\"");
  const data::Table table = data::read_csv(folder / "good.csv");
  EXPECT_EQ(table.values.sum(0)[0].item<int64_t>(), 4999 * 2500);
  EXPECT_EQ(table.values.sum(0)[1].item<int64_t>(), 2500);
  EXPECT_ERROR(data::read_csv(folder / "bad.csv"), "read_csv", "bad.csv", "line 5002, column 2");
  EXPECT_ERROR(data::read_csv(folder / "none.csv"), "none.csv", "cannot be opened");
}

}  // namespace
}  // namespace spoolgrad
