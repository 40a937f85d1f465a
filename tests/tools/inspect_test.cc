#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tests/tools/scratch_folder.h"
#include "hlojit/tools/inspect/diff.h"
#include "hlojit/tools/inspect/dump.h"
#include "hlojit/tools/inspect/graph.h"
#include "hlojit/tools/inspect/page.h"

namespace hlojit {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Each character is a line. Gives the kept ones as they are, and changes as [removed>added].
std::string Changes(absl::string_view before, absl::string_view after) {
  const std::vector<absl::string_view> old_lines = absl::StrSplit(before, "", absl::SkipEmpty());
  const std::vector<absl::string_view> new_lines = absl::StrSplit(after, "", absl::SkipEmpty());
  std::string shown, rebuilt;
  for (const Hunk& hunk : Diff(old_lines, new_lines)) {
    const absl::string_view kept = before.substr(0, hunk.kept);
    const absl::string_view removed = before.substr(hunk.kept, hunk.removed);
    const std::string added = absl::StrJoin(hunk.added, "");
    absl::StrAppend(&rebuilt, kept, added);
    absl::StrAppend(&shown, kept);
    if (!removed.empty() || !added.empty()) absl::StrAppend(&shown, "[", removed, ">", added, "]");
    before.remove_prefix(hunk.kept + hunk.removed);
  }
  EXPECT_EQ(before, "");
  EXPECT_EQ(rebuilt, after);
  return shown;
}

TEST(DiffTest, FindsTheFewestChanges) {
  EXPECT_EQ(Changes("abc", "abc"), "abc");
  EXPECT_EQ(Changes("", "ab"), "[>ab]");
  EXPECT_EQ(Changes("abcdef", "xbcefy"), "[a>x]bc[d>]ef[>y]");
  EXPECT_EQ(Changes("abcde", "bcdea"), "[a>]bcde[>a]");
  EXPECT_EQ(Changes("1a}2b3}4", "5a}6b7}8"), "[1>5]a}[2>6]b[3>7]}[4>8]");
}

TEST(DiffTest, RebuildsAnyText) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto text = [&] {
    std::string letters(random() % 30, ' ');
    for (char& letter : letters) letter = static_cast<char>('a' + random() % 20);
    return letters;
  };
  for (int i = 0; i < 500; ++i) Changes(text(), text());
}

TEST(PageTest, KeepsUsersTextOutOfTheMarkup) {
  const std::string markup = "</script><!--<img src=x>\xFF@DATA@";
  const std::string page = RenderPage(
      markup, {{PageStep::kModule, markup, markup}, {PageStep::kListing, markup, markup}});
  EXPECT_THAT(page, Not(AnyOf(HasSubstr("<img"), HasSubstr("<!--"), HasSubstr("\xFF"))));
  EXPECT_THAT(page, HasSubstr(R"("title":"\u003c/script>\u003c!--\u003cimg src=x>)"));
}

TEST(GraphTest, DrawsFusionsInPlaceAndLoopsBeside) {
  const std::string graph = ToGraphviz(ParseModule(R"(
    sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }
    inner { p = f32[2] parameter(0) r = reduce(p, f32[] constant(0)), dimensions={0}, to_apply=sum }
    step { s = f32[] parameter(0) n = negate(s) }
    test { s = f32[] parameter(0) t = is-finite(s) }
    main {
      x = f32[2] parameter(0)
      f = f32[] fusion(x), kind=kLoop, calls=inner
      w = while(f), body=step, condition=test
      c = f32[] custom-call(w), custom_call_target="\"]&lt;\\N"
    })")
                                           .value());
  // n0 is the root, n1 is x, and n2 the fusion's result.
  EXPECT_THAT(graph, ContainsRegex("label=\"inner\"[^}]* n2 .label=\"reduce by add"));
  EXPECT_THAT(graph, AllOf(HasSubstr("n1 -> n2"), HasSubstr("n2 -> n5"), HasSubstr("n5 -> n0")));
  EXPECT_THAT(graph, AllOf(HasSubstr("label=\"step\""), Not(HasSubstr("label=\"sum\""))));
  EXPECT_THAT(graph, HasSubstr("n6 -> n5 [style=dashed, ltail=cluster_n6, label=\" body\"]"));
  EXPECT_THAT(graph, HasSubstr(R"(custom_call_target=\"\\\"]&amp;lt;\\\\N\")"));
}

class DumpTest : public ScratchFolderTest {
 protected:
  static std::set<std::string> Files() {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator("dump")) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  Module module_ = ParseModule("main { x = f32[] parameter(0) }").value();
};

TEST_F(DumpTest, KeepsTheStepsBeforeAFailure) {
  const absl::Status status = WithDump("dump", module_, {}, [&](const CompileOptions& options) {
    HLOJIT_RETURN_IF_ERROR(options.pipeline.after_pass("idle", module_, false, 0));
    HLOJIT_RETURN_IF_ERROR(options.pipeline.after_pass("../up", module_, true, 0));
    options.dump("buffers", "the plan");
    return InvalidArgument("it broke");
  });
  EXPECT_EQ(status.message(), "it broke");
  EXPECT_THAT(Files(), ElementsAre("000-input.hlo", "002-_.._up.hlo", "buffers.txt", "index.html"));
  EXPECT_TRUE(ParseModule(Read("dump/002-_.._up.hlo")).ok());
  EXPECT_THAT(Read("dump/index.html"),
              AllOf(HasSubstr("idle"), HasSubstr("the plan"), HasSubstr("it broke")));
}

TEST_F(DumpTest, ReplacesAnEarlierDumpAndNothingElse) {
  const auto dump_pass = [&](absl::string_view pass) {
    return WithDump("dump", module_, {}, [&](const CompileOptions& options) {
      return options.pipeline.after_pass(pass, module_, true, 0);
    });
  };
  ASSERT_TRUE(dump_pass("old").ok());
  Write("dump/002-my-copy.hlo", Read("dump/001-old.hlo"));
  ASSERT_TRUE(dump_pass("new").ok());
  EXPECT_THAT(Files(),
              ElementsAre("000-input.hlo", "001-new.hlo", "002-my-copy.hlo", "index.html"));
}

}  // namespace
}  // namespace hlojit
