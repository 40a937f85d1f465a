#include "hlojit/lab/search.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "hlojit/hlojit.h"

namespace hlojit {
namespace {

using testing::HasSubstr;

// Line 1 loses little in bf16. In line 2, only the product can be narrow.
Module Program() {
  return ParseModule(R"(ENTRY e {
    x = f32[256] parameter(0)
    large = f32[256] broadcast(f32[] constant(1000))
    squares = multiply(x, x), metadata={source_file="p.py" source_line=1}
    sums = add(squares, squares), metadata={source_file="p.py" source_line=1}
    up = add(sums, large), metadata={source_file="p.py" source_line=2}
    down = subtract(up, large), metadata={source_file="p.py" source_line=2}
    y = multiply(down, x), metadata={source_file="p.py" source_line=2}
  })")
      .value();
}

std::vector<Literal> Inputs(double scale) {
  Literal x(Shape(ElementType::kF32, {256}));
  for (int i = 0; i < 256; ++i) x.SetNumber(i, scale * std::sin(i));
  return {x};
}

TEST(SearchTest, SaysWhichLinesMayBeNarrow) {
  const MixedModule found = Search(Program(), Inputs(1), {.tolerance = 0.03}).value();
  ASSERT_EQ(found.lines.size(), 2);
  EXPECT_EQ(found.lines[0].narrowed, 2);
  EXPECT_EQ(found.lines[1].narrowed, 1);
  EXPECT_THAT(ToString(found), HasSubstr("had to stay wide:\n  p.py:2  only its add, subtract\n"));
  EXPECT_THAT(ToString(found), HasSubstr("may be bf16:\n  p.py:1\n"));
  EXPECT_NE(found.validation_error, found.error);
  EXPECT_LT(found.validation_error.value_or(1), 0.03);
}

TEST(SearchTest, TheSecondSetOfInputsShowsWhatTheFirstDidNot) {
  const std::vector<Literal> large = Inputs(300);  // Their squares overflow f16.
  const MixedModule found =
      Search(Program(), Inputs(1), {.type = "f16", .validation_arguments = large}).value();
  EXPECT_LT(found.error, 0.01);
  EXPECT_EQ(found.validation_error, INFINITY);
  EXPECT_THAT(ToString(found), HasSubstr("above the tolerance"));
}

TEST(SearchTest, GivesItsBestSoFarWhenStopped) {
  // The first trial narrows everything, and fails. The second narrows the first line.
  int trials = 0;
  const MixedModule found =
      Search(Program(), Inputs(1),
             {.tolerance = 0.03, .should_stop = [&] { return trials++ == 2; }})
          .value();
  EXPECT_TRUE(found.is_interrupted);
  EXPECT_EQ(found.narrowed, 2);
  EXPECT_TRUE(Compile(found.module)->Run(Inputs(1)).ok());
}

}  // namespace
}  // namespace hlojit
