// Reducers that do not commute see their elements in order.
#include "hlojit/codegen/plan/loops/reduction_order.h"

#include <cmath>

#include "absl/strings/str_replace.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

// The bodies of argmax reducers, on the keys a and b and their positions i and j.
constexpr char kJaxArgMax[] =
    R"(more = compare(a, b), direction=GT  nan = compare(a, a), direction=NE
  same = compare(a, b), direction=EQ  first = compare(i, j), direction=LT  wins = or(more, nan)
  z = tuple(select(wins, a, b), select(or(wins, and(same, first)), i, j)))";
constexpr char kKeepsEarlier[] =
    "wins = compare(b, a), direction=GT  z = tuple(select(wins, b, a), select(wins, j, i))";
constexpr char kKeepsLater[] =
    "wins = compare(b, a), direction=GE  z = tuple(select(wins, b, a), select(wins, j, i))";
constexpr char kByMagnitude[] = R"(wins = compare(abs(b), abs(a)), direction=GT
  z = tuple(select(wins, b, a), select(wins, j, i)))";

std::string ArgMax(absl::string_view reducer, absl::string_view type, int length,
                   absl::string_view positions = "iota(), iota_dimension=0") {
  return absl::StrReplaceAll(R"(ENTRY main {
    x = T[#] parameter(0)  at = s32[#] POSITIONS
    both = reduce(x, at, T[] constant(-9), s32[] constant(-1)), dimensions={0}, to_apply={
      a = T[] parameter(0)  i = s32[] parameter(1)  b = T[] parameter(2)  j = s32[] parameter(3)
      REDUCER }
    y = get-tuple-element(both), index=1 })",
                             {{"T[", absl::StrCat(type, "[")},
                              {"#", absl::StrCat(length)},
                              {"POSITIONS", positions},
                              {"REDUCER", reducer}});
}

ReductionOrder OrderOf(const std::string& text) {
  const Module module = ParseModule(text).value();
  return ReductionOrderOf(*module.entry()->root()->operand(0));
}

TEST(ReductionOrderTest, JaxsArgMaxMayTakeAnyOrderEvenWithNans) {
  const ReductionOrder order = OrderOf(ArgMax(kJaxArgMax, "f32", 100));
  EXPECT_EQ(order.kind, ReductionOrder::kByPosition);
  EXPECT_FALSE(order.fails_on_nan);
}

TEST(ReductionOrderTest, APlainComparisonNeedsTheOrderOnlyAtANan) {
  EXPECT_TRUE(OrderOf(ArgMax(kKeepsEarlier, "f32", 100)).fails_on_nan);
  const ReductionOrder of_integers = OrderOf(ArgMax(kKeepsEarlier, "s32", 100));
  EXPECT_EQ(of_integers.kind, ReductionOrder::kByPosition);
  EXPECT_FALSE(of_integers.fails_on_nan);
}

TEST(ReductionOrderTest, WhatIsNotProvenKeepsItsOrder) {
  EXPECT_EQ(OrderOf(ArgMax(kByMagnitude, "s32", 100)).kind, ReductionOrder::kInGroups);
  EXPECT_EQ(OrderOf(ArgMax(kByMagnitude, "f32", 100)).kind, ReductionOrder::kOneByOne);
  EXPECT_EQ(OrderOf(ArgMax(kKeepsEarlier, "s32", 100, "parameter(1)")).kind,
            ReductionOrder::kInGroups);
}

// Runs an argmax on zeros, with `value` at the positions 5, 33 and the last.
int64_t PositionFound(absl::string_view reducer, ElementType type, int length, long double value) {
  Literal x(Shape(type, {length}));
  for (int at : {5, 33, length - 1}) x.SetNumber(at, value);
  const CompiledModule compiled(ArgMax(reducer, Name(type), length));
  return static_cast<int64_t>(compiled.executable().Run({x}).value()[0].Number(0));
}

TEST(ReductionOrderTest, ArgMaxBreaksTiesAsItsReducerSays) {
  for (int length : {40, 64, 300, 1027}) {
    for (ElementType type : {ElementType::kF32, ElementType::kS32}) {
      EXPECT_EQ(PositionFound(kJaxArgMax, type, length, 7), 5);
      EXPECT_EQ(PositionFound(kKeepsEarlier, type, length, 7), 5);
      EXPECT_EQ(PositionFound(kKeepsLater, type, length, 7), length - 1);
    }
    EXPECT_EQ(PositionFound(kJaxArgMax, ElementType::kF32, length, NAN), 5);
    // No NaN is greater than the first zero, and none hides the elements after it.
    EXPECT_EQ(PositionFound(kKeepsLater, ElementType::kF32, length, NAN), length - 2);
    EXPECT_EQ(PositionFound(kKeepsEarlier, ElementType::kF32, length, NAN), 0);
  }
}

// Each integer is a map t -> a * t + b of 16-bit numbers, with an odd a in its high half. Composing
// them is associative, and exchanging any two changes the result.
TEST(ReductionOrderTest, CompositionKeepsItsOrderInEveryLoop) {
  constexpr char kModule[] = R"(
    compose { f = u32[] parameter(0)  g = u32[] parameter(1)
      half = u32[] constant(16)  low = u32[] constant(65535)  ga = shift-right-logical(g, half)
      a = shift-left(multiply(shift-right-logical(f, half), ga), half)
      z = or(a, and(add(multiply(f, ga), g), low)) }
    ENTRY main { x = u32[7,#] parameter(0)  start = u32[] constant(196613)
      mixed = multiply(x, u32[7,#] broadcast(u32[] constant(2654435761)))
      maps = or(mixed, u32[7,#] broadcast(u32[] constant(65536)))
      y = OP, to_apply=compose })";
  for (const char* op :
       {"reduce(maps, start), dimensions={1}", "reduce(maps, start), dimensions={0,1}",
        "reduce-window(maps, start), window={size=1x2000 pad=0_0x1999_0}",
        "reduce-window(maps, start), window={size=1x2000 pad=0_0x0_1999}",
        "reduce-window(maps, start), window={size=7x1 pad=0_6x0_0}"}) {
    for (int length : {9, 32, 47, 131}) {
      SCOPED_TRACE(absl::StrCat(op, " of ", length));
      CompiledModule(absl::StrReplaceAll(kModule, {{"OP", op}, {"#", absl::StrCat(length)}}))
          .ExpectEvaluatorsResults();
    }
  }
}

}  // namespace
}  // namespace hlojit
