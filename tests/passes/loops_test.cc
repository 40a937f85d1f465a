#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/testing.h"

namespace hlojit {
namespace {

constexpr absl::string_view kParameters =
    "x = f32[4] parameter(0) y = f32[4] parameter(1) z = f32[] parameter(2) ";

// A loop whose slot 0 counts up to `bound`. Slot k is `sk` in the body and `wk` after the loop.
struct LoopText {
  std::vector<absl::string_view> shapes;  // Of the slots after the counter.
  absl::string_view initial;
  absl::string_view next;
  absl::string_view result;
  int bound = 100;
  absl::string_view body_lines;

  std::string Text() const {
    const std::string state = absl::StrCat("(s32[], ", absl::StrJoin(shapes, ", "), ")");
    const std::string next_line =
        absl::StrCat(body_lines, " r = tuple(add(s0, s32[] constant(1)), ", next, ")");
    return absl::StrFormat(
        R"(test {
          s = %s parameter(0)
          s0 = get-tuple-element(s), index=0
          r = compare(s0, s32[] constant(%d)), direction=LT
        }
        body { s = %s parameter(0) %s %s }
        ENTRY e {
          %s zero = s32[] constant(0)
          w = while(tuple(zero, %s)), condition=test, body=body
          %s r = tuple(%s)
        })",
        state, bound, state, Reads("s", next_line), next_line, kParameters, initial,
        Reads("w", result), result);
  }

  std::string Reads(absl::string_view tuple, absl::string_view text) const {
    std::string reads;
    for (size_t k = 0; k <= shapes.size(); ++k) {
      if (text.find(absl::StrCat(tuple, k)) == absl::string_view::npos) continue;
      absl::StrAppendFormat(&reads, "%s%d = get-tuple-element(%s), index=%d ", tuple, k, tuple, k);
    }
    return reads;
  }
};

constexpr absl::string_view kVector = "f32[4]";

TEST(LoopStateTest, RemovesWhatNoResultNeeds) {
  ExpectRewrite(SimplifyLoopState,
                LoopText{{kVector, kVector}, "x, y", "add(s1, s2), negate(s2)", "w2"}.Text(),
                LoopText{{kVector}, "y", "negate(s1)", "w1"}.Text());
  ExpectNoRewrite(SimplifyLoopState,
                  LoopText{{kVector, kVector}, "x, y", "add(s1, s2), negate(s2)", "w1"}.Text());
}

TEST(LoopStateTest, MergesSlotsThatStayEqual) {
  ExpectRewrite(
      SimplifyLoopState,
      LoopText{{"s32[]", kVector}, "zero, x", "add(s1, s32[] constant(1)), negate(s2)", "w1, w2"}
          .Text(),
      LoopText{{kVector}, "x", "negate(s1)", "w0, w1"}.Text());
  // They differ only from the second trip on.
  ExpectNoRewrite(
      SimplifyLoopState,
      LoopText{{kVector, kVector, kVector}, "x, x, x", "s2, s3, negate(s3)", "w1"}.Text());
}

TEST(LoopStateTest, SinksConstantsAndReadsInvariantsFromBeforeTheLoop) {
  ExpectRewrite(
      SimplifyLoopState,
      LoopText{{kVector, kVector, kVector},
               "x, f32[4] broadcast(f32[] constant(2)), y",
               "add(s1, s2), s2, s3",
               "w1, w3"}
          .Text(),
      LoopText{{kVector}, "x", "add(s1, f32[4] broadcast(f32[] constant(2)))", "w1, y"}.Text());
}

TEST(HoistTest, HoistsArithmeticButNotTheBroadcastOfIt) {
  ExpectRewrite(
      HoistLoopInvariants,
      LoopText{{kVector, "f32[]"}, "x, z", "add(s1, f32[4] broadcast(sqrt(abs(s2)))), s2", "w1"}
          .Text(),
      LoopText{{kVector, "f32[]", "f32[]"},
               "x, z, sqrt(abs(z))",
               "add(s1, f32[4] broadcast(s3)), s2, s3",
               "w1"}
          .Text());
}

TEST(HoistTest, LeavesWhatVariesOrWouldGrow) {
  ExpectNoRewrite(HoistLoopInvariants,
                  LoopText{{kVector, kVector}, "x, y", "add(s1, sqrt(s2)), s1", "w1"}.Text());
  ExpectNoRewrite(HoistLoopInvariants, LoopText{{"f32[600]", "bf16[600]"},
                                                "f32[600] parameter(3), bf16[600] parameter(4)",
                                                "add(s1, f32[600] convert(s2)), s2",
                                                "w1"}
                                           .Text());
}

std::string Swaps(int bound) {
  return LoopText{{kVector, kVector}, "x, y", "s2, subtract(s1, s2)", "w1, w2", bound}.Text();
}

TEST(UnrollTest, UnrollsAKnownNumberOfTrips) {
  ExpectRewrite(UnrollLoops, Swaps(-5), absl::StrCat("e {", kParameters, "r = tuple(x, y) }"));
  ExpectRewrite(
      UnrollLoops, Swaps(2),
      absl::StrCat("e {", kParameters, "a = subtract(x, y) r = tuple(a, subtract(y, a)) }"));
}

TEST(UnrollTest, KeepsToItsLimits) {
  ExpectNoRewrite(UnrollLoops, Swaps(17));
  ExpectRewrite(UnrollLoops, Swaps(3), Swaps(3), 0, "max-trips=2");
  ExpectRewrite(UnrollLoops, Swaps(3), Swaps(3), 0, "budget=5");
  ExpectNoRewrite(UnrollLoops,
                  LoopText{{"f32[9,9]"},
                           "f32[9,9] parameter(3)",
                           "d",
                           "w1",
                           2,
                           "d = dot(s1, s1), lhs_contracting_dims={1}, rhs_contracting_dims={0}"}
                      .Text());
}

}  // namespace
}  // namespace hlojit
