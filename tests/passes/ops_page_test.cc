// Holds the tables of docs/ops.md against the opcode table and the type table.
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/element_type.h"
#include "hlojit/hlo/opcode.h"

namespace hlojit {
namespace {

using Row = std::vector<std::string>;
using Facts = std::map<std::string, std::string>;

// The rows of the table under `heading`, without its header.
std::vector<Row> Table(const std::string& heading) {
  std::ifstream page(HLOJIT_SOURCE_DIR "/docs/ops.md");
  std::vector<Row> rows;
  std::string section;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) section = line.substr(3);
    if (section != heading || !line.starts_with("| ") || line.find('`') == line.npos) continue;
    rows.push_back(absl::StrSplit(line, '|', absl::SkipEmpty()));
    for (std::string& cell : rows.back()) absl::StripAsciiWhitespace(&cell);
  }
  return rows;
}

void Record(const std::string& names, const std::string& fact, Facts& facts) {
  for (absl::string_view name : absl::StrSplit(names, absl::ByAnyChar("` "), absl::SkipEmpty())) {
    facts[std::string(name)] += fact;
  }
}

TEST(OpsPageTest, ListsEachOpOnceWithItsStageAndTypes) {
  Facts listed;
  for (const Row& row : Table("Elementwise ops")) Record(row[0], row[1] + ", " + row[2], listed);
  for (const Row& row : Table("Other ops")) Record(row[0], row[1], listed);
  Facts known;
  for (Opcode opcode : kAllOpcodes) {
    Row facts = {Has(opcode, kExpanded) ? "lowered" : "core"};
    if (Has(opcode, kOnPred)) facts.push_back("pred");
    if (Has(opcode, kOnIntegers)) facts.push_back("integers");
    if (Has(opcode, kOnFloats)) facts.push_back("floats");
    if (Has(opcode, kOnComplex)) facts.push_back("complex");
    known[std::string(Name(opcode))] = absl::StrJoin(facts, ", ");
  }
  EXPECT_EQ(listed, known);
}

TEST(OpsPageTest, ListsEachTypeOnceUnderItsKind) {
  Facts listed;
  for (const Row& row : Table("Types")) Record(row[1], row[0], listed);
  Facts known;
  for (ElementType type : kAllElementTypes) {
    constexpr const char* kKinds[] = {"pred",   "integers", "integers",
                                      "floats", "complex",  "no data"};
    known[std::string(Name(type))] = kKinds[static_cast<int>(KindOf(type))];
  }
  EXPECT_EQ(listed, known);
}

}  // namespace
}  // namespace hlojit
