#include "hlojit/lab/diagnose.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_replace.h"
#include "hlojit/hlojit.h"

namespace hlojit {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::Lt;
using testing::Not;

// All on one line, so that a module's lines count from its own start.
constexpr char kReducers[] =
    "add { x = TYPE[] parameter(0)  y = TYPE[] parameter(1)  z = add(x, y) } "
    "max { x = TYPE[] parameter(0)  y = TYPE[] parameter(1)  z = maximum(x, y) } ";

// The module's one argument has `element(i)` at position i.
Diagnosis DiagnoseText(const std::string& type, const std::string& text, double (*element)(int),
                       const DiagnoseOptions& options = {}) {
  const Module module =
      ParseModule(absl::StrReplaceAll(kReducers + text, {{"TYPE", type}})).value();
  Literal argument(module.entry()->parameter(0)->shape());
  for (int i = 0; i < argument.shape().element_count(); ++i) argument.SetNumber(i, element(i));
  return Diagnose(module, {argument}, options).value();
}

const InstructionDiagnosis& Find(const Diagnosis& diagnosis, const std::string& name) {
  return *std::ranges::find(diagnosis.instructions, name, [](auto& x) { return x.place.name; });
}

TEST(DiagnoseTest, FollowsAnFft) {
  // The transform of a constant is zero but for its first element, which is left out.
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e {
    x = f32[64] parameter(0)
    shifted = add(x, f32[64] broadcast(f32[] constant(1e6)))
    spectrum = fft(shifted), fft_type=RFFT, fft_length={64}
    rest = slice(spectrum), slice={[1:33]}
    plain = fft(complex(x, x)), fft_type=FFT, fft_length={64}
    both = tuple(rest, plain)
  })",
                                       [](int i) { return 1e-3 * std::sin(i * i); });
  EXPECT_THAT(found.result_errors,
              ElementsAre(testing::DoubleNear(1, 0.01), AllOf(Gt(0), Lt(1e-6))));
}

TEST(DiagnoseTest, SaysThatAnErrorIsUnknownBehindASideEffectOrABitcast) {
  DiagnoseOptions options;
  options.compile.custom_calls["same"] = [](const CustomCall& call) {
    call.results[0].As<float>()->front() = call.operands[0].As<float>()->front();
    return absl::OkStatus();
  };
  const Diagnosis found = DiagnoseText(
      "f32", R"(ENTRY e {
    x = f32[] parameter(0)
    root = sqrt(x)
    hidden = f32[] custom-call(root), custom_call_target="same", custom_call_has_side_effect=true
    bits = s32[] bitcast-convert(root)
    half = f32[] bitcast-convert(subtract(bits, s32[] constant(8388608)))
    swapped = while(tuple(root, hidden)), condition={ s = (f32[], f32[]) parameter(0)
        a = get-tuple-element(s), index=0  go = compare(a, f32[] constant(4)), direction=LT },
      body={ s = (f32[], f32[]) parameter(0)  a = get-tuple-element(s), index=0
        b = get-tuple-element(s), index=1  next = tuple(add(a, b), b) }
    sum = get-tuple-element(swapped), index=0
    positive = compare(bits, s32[] constant(0)), direction=GT
    signed = select(positive, root, x)
    all = tuple(half, sum, signed)
  })",
      [](int) { return 2.0; }, options);
  EXPECT_THAT(found.result_errors, ElementsAre(IsNan(), IsNan(), AllOf(Gt(0), Lt(1e-7))));
  EXPECT_THAT(ToString(found),
              AllOf(HasSubstr("result 0 is unknown: the shadow cannot follow bits"),
                    HasSubstr("result 1 is unknown: the shadow cannot follow hidden")));
  EXPECT_THAT(ToJson(found), HasSubstr(R"("result_errors":[null,null,)"));
  EXPECT_THAT(Find(found, "hidden").local_error, IsNan());
  EXPECT_THAT(ToHtml(found, "m"), Not(HasSubstr("=\"nan")));
}

TEST(DiagnoseTest, SaysThatAnErrorIsUnknownWhereTheShadowIsNan) {
  // In f32 the argument of the root is 0, and in f64 it is negative.
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e {
    x = f32[] parameter(0)  one = f32[] constant(1)  y = sqrt(subtract(one, add(one, x))) })",
                                       [](int) { return 1e-9; });
  EXPECT_THAT(found.result_errors, ElementsAre(IsNan()));
  EXPECT_THAT(ToString(found), HasSubstr("is unknown: the shadow is not finite"));
  EXPECT_FALSE(found.is_clean);
  EXPECT_EQ(found.lines[0].culprit.name, "y");
}

TEST(DiagnoseTest, BlamesTheSubtractionOfANaiveVariance) {
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e {
    x = f32[1000] parameter(0)
    zero = f32[] constant(0)
    n = f32[] constant(1000)
    sum = f32[] reduce(x, zero), dimensions={0}, to_apply=add
    squares = f32[] reduce(multiply(x, x), zero), dimensions={0}, to_apply=add
    mean = divide(sum, n)
    variance = subtract(divide(squares, n), multiply(mean, mean)), metadata={source_file="v.py" source_line=7}
  })",
                                       [](int i) { return 1000 + std::sin(i); });
  const InstructionDiagnosis& worst = found.instructions[0];
  EXPECT_EQ(worst.place.name, "variance");
  EXPECT_EQ(worst.place.line, 8);
  EXPECT_EQ(worst.place.source, "v.py:7");
  // Two terms of 1e6 leave 0.5.
  EXPECT_NEAR(worst.cancelled_bits, std::log2(2e6 / 0.5), 0.1);
  EXPECT_GT(worst.local_error, 1000 * found.instructions[1].local_error);
  EXPECT_THAT(worst.advice, HasSubstr("nearly equal"));
  EXPECT_EQ(found.result_errors[0], worst.total_error);
  EXPECT_FALSE(found.first_non_finite);
  EXPECT_EQ(found.lines[0].source.line, 7);
  EXPECT_GT(found.lines[0].share, 0.99);
  EXPECT_LT(found.lines[0].error_if_exact.value_or(1), 1e-7);
}

TEST(DiagnoseTest, RanksByEffectAndNotByLocalError) {
  // `lost` is wholly wrong, but too small to matter. `rough` is wrong by a few percent, and counts.
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e {
    x = f32[64] parameter(0)
    one = f32[64] broadcast(f32[] constant(1))
    tiny = multiply(x, f32[64] broadcast(f32[] constant(1e-12)))
    lost = subtract(add(tiny, one), one)
    large = f32[64] broadcast(f32[] constant(1e6))
    raised = add(x, large)
    rough = subtract(raised, large)
    shifted = subtract(add(rough, lost), one)
    y = multiply(shifted, x)
  })",
                                       [](int i) { return 1 + std::sin(i) / 2; });
  EXPECT_EQ(found.instructions[0].place.name, "lost");
  EXPECT_EQ(found.lines[0].culprit.name, "rough");
  EXPECT_THAT(found.lines[0].source.text, HasSubstr("rough = subtract(raised, large)"));
  EXPECT_LT(Find(found, "lost").share, 1e-3);
  EXPECT_THAT(ToString(found), Not(HasSubstr("lost")));
}

TEST(DiagnoseTest, LooksCloserAtAFaultThatTheSamplesMiss) {
  const std::string text = R"(ENTRY e {
    x = f32[400000] parameter(0)
    scaled = multiply(x, f32[400000] broadcast(f32[] constant(1.1)))
    gap = subtract(scaled, f32[400000] broadcast(f32[] constant(1.1)))
    inverse = divide(x, gap)
    sum = f32[] reduce(inverse, f32[] constant(0)), dimensions={0}, to_apply=add
  })";
  const Diagnosis sound = DiagnoseText("f32", text, [](int i) { return 3 + std::sin(i); });
  EXPECT_TRUE(sound.is_clean);
  EXPECT_TRUE(Find(sound, "gap").is_sampled);
  EXPECT_EQ(Find(sound, "gap").elements, 400000);
  const Diagnosis faulty =
      DiagnoseText("f32", text, [](int i) { return i == 123457 ? 1.0000004 : 3 + std::sin(i); });
  EXPECT_EQ(faulty.lines[0].culprit.name, "gap");
  EXPECT_THAT(faulty.lines[0].advice, HasSubstr("nearly equal"));
  EXPECT_FALSE(Find(faulty, "gap").is_sampled);
}

TEST(DiagnoseTest, BlamesATestThatRoundingTips) {
  // Ten times 0.1 is below 1 in f64, though the number that f64 has for 0.1 is above a tenth.
  const Diagnosis found = DiagnoseText("f64", R"(
    test { s = (f64[], f64[]) parameter(0)  t = get-tuple-element(s), index=0
      more = compare(t, f64[] constant(1)), direction=LT }
    step { s = (f64[], f64[]) parameter(0)  t = get-tuple-element(s), index=0
      y = get-tuple-element(s), index=1  next = tuple(add(t, f64[] constant(0.1)), add(y, y)) }
    ENTRY e { x = f64[] parameter(0)
      end = while(tuple(f64[] constant(0), x)), condition=test, body=step
      y = get-tuple-element(end), index=1 })",
                                       [](int) { return 1.0; });
  EXPECT_THAT(found.result_errors, ElementsAre(1));  // 2^11 for 2^10.
  EXPECT_EQ(found.lines[0].culprit.name, "more");
  EXPECT_EQ(found.lines[0].error_if_exact, 0);
}

TEST(DiagnoseTest, FollowsTheOrderOfASort) {
  // In f32 all keys are equal, and the values stay as they are. In f64 they would be reversed.
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e {
    x = f32[8] parameter(0)
    keys = subtract(f32[8] broadcast(f32[] constant(1e9)), x)
    sorted = sort(keys, x), dimensions={0}, to_apply={ a = f32[] parameter(0)  b = f32[] parameter(1)
      c = f32[] parameter(2)  d = f32[] parameter(3)  less = compare(a, b), direction=LT }
    values = get-tuple-element(sorted), index=1 })",
                                       [](int i) { return i * 1.0; });
  EXPECT_THAT(found.result_errors, ElementsAre(0));
}

// `MAXIMUM` is subtracted from the row, whose first 4 elements are masked by `MASK`.
std::string Softmax(const std::string& mask, const std::string& maximum) {
  return absl::StrReplaceAll(R"(ENTRY e {
    x = TYPE[16] parameter(0)
    i = s32[16] iota(), iota_dimension=0
    fours = s32[16] broadcast(s32[] constant(4)), dimensions={}
    hidden = compare(i, fours), direction=LT
    mask = TYPE[] convert(f32[] constant(MASK))
    masks = TYPE[16] broadcast(mask), dimensions={}
    scaled = multiply(x, x)
    logits = select(hidden, masks, scaled)
    zero = TYPE[] constant(0)
    top = TYPE[] reduce(logits, TYPE[] constant(-inf)), dimensions={0}, to_apply=max
    tops = TYPE[16] broadcast(MAXIMUM), dimensions={}
    shifted = subtract(logits, tops)
    weights = exponential(shifted)
    sum = TYPE[] reduce(weights, zero), dimensions={0}, to_apply=add
    sums = TYPE[16] broadcast(sum), dimensions={}
    y = divide(weights, sums)
  })",
                             {{"MASK", mask}, {"MAXIMUM", maximum}});
}

double UpToFour(int i) { return i / 4.0; }

TEST(DiagnoseTest, NamesTheExponentialOfASoftmaxWithoutItsMaximum) {
  // exp overflows f16 past 11.09, which the squares of 14/4 and 15/4 are.
  for (const Diagnosis& found :
       {DiagnoseText("f16", Softmax("-inf", "zero"), UpToFour),
        DiagnoseText("f32", Softmax("-inf", "zero"), UpToFour, {.simulate = {"f16"}})}) {
    EXPECT_EQ(found.first_non_finite->place.name, "weights");
    EXPECT_FALSE(found.first_non_finite->is_nan);
    EXPECT_THAT(found.first_non_finite->trips, IsEmpty());
    EXPECT_THAT(found.first_non_finite->index, ElementsAre(14));
    EXPECT_THAT(found.first_non_finite->operands, ElementsAre(3.5 * 3.5));
    EXPECT_EQ(found.lines[0].culprit.name, "weights");
    EXPECT_EQ(found.instructions[0].place.name, "weights");
    EXPECT_EQ(found.instructions[0].overflows, 2);
    EXPECT_THAT(found.instructions[0].advice, HasSubstr("Subtract the maximum"));
    EXPECT_EQ(Find(found, "y").nans, 2);
    EXPECT_EQ(Find(found, "x").smallest, 0.25);
    EXPECT_EQ(Find(found, "x").largest, 3.75);
  }
}

TEST(DiagnoseTest, PassesOverAMask) {
  for (const std::string mask : {"-inf", "-1e9"}) {
    const Diagnosis sound = DiagnoseText("f16", Softmax(mask, "top"), UpToFour);
    EXPECT_FALSE(sound.first_non_finite);
    EXPECT_LT(sound.instructions[0].local_error, 0.01);
    const Diagnosis overflowing =
        DiagnoseText("f16", Softmax(mask, "top"), [](int i) { return i == 9 ? 300.0 : 1; });
    EXPECT_EQ(overflowing.first_non_finite->place.name, "scaled");
  }
}

TEST(DiagnoseTest, NamesTheOpThatMakesANanOfAMask) {
  const Diagnosis found = DiagnoseText("f32", Softmax("-inf", "mask"), UpToFour);
  EXPECT_EQ(found.first_non_finite->place.name, "shifted");
  EXPECT_TRUE(found.first_non_finite->is_nan);
}

// A loop of `trips` trips that sets total = OP(total, x), from 1.
std::string Loop(int trips, const std::string& op) {
  return absl::StrReplaceAll(R"(
    go_on {
      state = (s32[], TYPE[], TYPE[], f32[]) parameter(0)
      i = get-tuple-element(state), index=0
      more = compare(i, s32[] constant(TRIPS)), direction=LT
    }
    step {
      state = (s32[], TYPE[], TYPE[], f32[]) parameter(0)
      i = get-tuple-element(state), index=0
      before = get-tuple-element(state), index=1
      x = get-tuple-element(state), index=3
      term = TYPE[] convert(x)
      total = OP(before, term)
      third = divide(total, TYPE[] constant(3))
      next = tuple(add(i, s32[] constant(1)), total, third, x)
    }
    ENTRY e {
      x = f32[] parameter(0)
      one = TYPE[] constant(1)
      end = while(tuple(s32[] constant(0), one, one, x)), condition=go_on, body=step
    })",
                             {{"TRIPS", absl::StrCat(trips)}, {"OP", op}});
}

TEST(DiagnoseTest, BlamesARunningTotalThatStalls) {
  const Diagnosis found = DiagnoseText("bf16", Loop(2000, "add"), [](int) { return 1.003; });
  EXPECT_EQ(found.instructions[0].place.name, "total");
  EXPECT_GT(found.instructions[0].local_error, 50 * found.instructions[1].local_error);
  EXPECT_THAT(found.instructions[0].advice, HasSubstr("2000 trips"));
  EXPECT_EQ(found.lines[0].culprit.name, "total");
  // It stops at 256.
  EXPECT_NEAR(found.result_errors[1], 1 - 256 / (1 + 2000 * 1.003), 1e-6);
}

TEST(DiagnoseTest, NamesTheTripOnWhichALoopOverflows) {
  // Trip t makes 10^(t + 1).
  for (const auto& [type, trip] : {std::pair("f16", 4), {"f32", 38}, {"f64", 308}}) {
    const Diagnosis found = DiagnoseText(type, Loop(400, "multiply"), [](int) { return 10.0; });
    EXPECT_EQ(found.first_non_finite->place.name, "total");
    EXPECT_EQ(found.first_non_finite->place.line, 13);
    EXPECT_THAT(found.first_non_finite->trips, ElementsAre(trip));
    EXPECT_THAT(ToJson(found), HasSubstr(absl::StrCat("\"trip\":", trip, ",")));
  }
}

TEST(DiagnoseTest, HoldsReducePrecisionToItsOwnFormat) {
  const Diagnosis found = DiagnoseText("f32",
                                       "ENTRY e { x = f32[64] parameter(0)  y = "
                                       "reduce-precision(x), exponent_bits=8, mantissa_bits=7 }",
                                       [](int i) { return std::sin(i); });
  EXPECT_TRUE(found.is_clean);
  EXPECT_EQ(found.lines[0].cause, "rounds to bf16");
}

TEST(DiagnoseTest, CountsUnderflow) {
  const Diagnosis found =
      DiagnoseText("f16", "ENTRY e { x = f16[4] parameter(0)  y = multiply(x, x) }",
                   [](int i) { return i * 1e-4; });
  // Half the least subnormal is 3e-8.
  EXPECT_EQ(found.instructions[0].underflows, 1);
  EXPECT_THAT(found.instructions[0].advice, HasSubstr("underflows"));
}

TEST(DiagnoseTest, ReportsKeepNamesAsText) {
  const Diagnosis found = DiagnoseText("f32", R"(ENTRY e { x = f32[] parameter(0)
    y = sqrt(x), metadata={source_file="<script>\033\377$table" source_line=1} })",
                                       [](int) { return -1.0; });
  const std::string page = ToHtml(found, "<b>&");
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  EXPECT_THAT(page, HasSubstr("Precision of &lt;b&gt;&amp;<"));
  EXPECT_THAT(ToString(found),
              HasSubstr("A NaN that spoils a result is born at y (sqrt, line 2, <script>?"));
  EXPECT_THAT(ToJson(found), HasSubstr("<script>\\u001b\uFFFD$table:1"));
}

}  // namespace
}  // namespace hlojit
