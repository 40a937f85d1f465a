// Runs the commands in docs/tour.md, and holds what they print against what the page shows.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <regex>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hlojit/tests/tools/scratch_folder.h"

namespace hlojit {
namespace {

using Lines = std::vector<std::string>;

// Within a line, `...` stands for any text.
bool Matches(const std::string& printed, const std::string& shown) {
  const std::string escaped = std::regex_replace(shown, std::regex(R"([^\w\s])"), R"(\$&)");
  return std::regex_match(
      printed, std::regex(std::regex_replace(escaped, std::regex(R"((\\\.){3})"), ".*")));
}

class TourTest : public ScratchFolderTest {
 protected:
  // The runs of lines between those that are only `...` have to come in order.
  static void ExpectOutput(const std::string& command, const std::vector<Lines>& runs) {
    const std::string folder = std::filesystem::path(HLOJIT_PROGRAM).parent_path();
    const std::string line = absl::StrCat("PATH='", folder, "':$PATH; ", command, " >stdout");
    ASSERT_EQ(std::system(line.c_str()), 0) << command;  // NOLINT(bugprone-command-processor)
    const Lines printed = absl::StrSplit(Read("stdout"), '\n');
    auto next = printed.begin();
    for (const Lines& run : runs) {
      next = std::search(next, printed.end(), run.begin(), run.end(), Matches);
      ASSERT_NE(next, printed.end()) << command << " does not print the lines from\n" << run[0];
      next += std::ssize(run);
    }
  }
};

TEST_F(TourTest, ShowsWhatTheCommandsPrint) {
  std::filesystem::create_directory_symlink(HLOJIT_SOURCE_DIR "/examples", "examples");
  int commands = 0;
  std::string command;
  std::vector<Lines> runs;
  for (const absl::string_view line :
       absl::StrSplit(Read(HLOJIT_SOURCE_DIR "/docs/tour.md"), '\n')) {
    if (absl::StartsWith(line, "$ ")) {
      command = std::string(line.substr(2));
      runs = {{}};
    } else if (!command.empty() && line == "```") {
      ExpectOutput(std::exchange(command, ""), runs);
      ++commands;
    } else if (!command.empty()) {
      if (line == "...") runs.emplace_back();
      if (line != "...") runs.back().emplace_back(line);
    }
  }
  EXPECT_GE(commands, 7);
}

}  // namespace
}  // namespace hlojit
