#include "hlojit/passes/precision/precision.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/testing.h"

// ExpectRewrite also runs each pass twice, and compares values on seeded inputs.
namespace hlojit {
namespace {

// Each answer is the same for every op.
template <bool kOperands, bool kResult, bool kMix>
absl::StatusOr<bool> NormalizeWith(Module& module) {
  struct Support : FloatSupport {
    bool MayOperandBeLow(const Instruction&, int) const override { return kOperands; }
    bool MayResultBeLow(const Instruction&) const override { return kResult; }
    bool MayMix(const Instruction&) const override { return kMix; }
  };
  return NormalizeFloats(module, ElementType::kBF16, Support());
}

constexpr absl::string_view kLowAdd = R"(ENTRY e {
  x = bf16[4] parameter(0)
  y = bf16[4] parameter(1)
  r = bf16[4] add(x, y)
})";

TEST(NormalizationTest, LeavesWhatIsSupported) {
  ExpectNoRewrite(NormalizeWith<true, true, false>, kLowAdd);
}

TEST(NormalizationTest, WidensUnsupportedOperands) {
  ExpectRewrite(NormalizeWith<false, true, true>, kLowAdd, R"(ENTRY e {
    x = bf16[4] parameter(0)
    y = bf16[4] parameter(1)
    r = bf16[4] add(f32[4] convert(x), f32[4] convert(y))
  })");
}

TEST(NormalizationTest, WidensAnUnsupportedResult) {
  ExpectRewrite(NormalizeWith<true, false, true>, kLowAdd, R"(ENTRY e {
    x = bf16[4] parameter(0)
    y = bf16[4] parameter(1)
    r = bf16[4] convert(f32[4] add(x, y))
  })");
}

TEST(NormalizationTest, GoesAllHighWhereTypesMayNotMix) {
  constexpr absl::string_view kHigh = R"(ENTRY e {
    x = bf16[4] parameter(0)
    y = bf16[4] parameter(1)
    r = bf16[4] convert(add(f32[4] convert(x), f32[4] convert(y)))
  })";
  ExpectRewrite(NormalizeWith<true, false, false>, kLowAdd, kHigh);
  ExpectRewrite(NormalizeWith<false, true, false>, kLowAdd, kHigh);
}

TEST(NormalizationTest, RoundsAfterEachOpInEveryNarrowType) {
  const std::pair<PassFunction, absl::string_view> cases[] = {{NormalizeBf16, "bf16"},
                                                              {NormalizeF16, "f16"},
                                                              {NormalizeF8, "f8e4m3fn"},
                                                              {NormalizeF8, "f8e5m2fnuz"},
                                                              {NormalizeF8, "f4e2m1fn"}};
  constexpr absl::string_view kBefore = R"(ENTRY e {
    x = T[8] parameter(0)
    r = T[2,4] reshape(negate(sqrt(x)))
  })";
  constexpr absl::string_view kAfter = R"(ENTRY e {
    x = T[8] parameter(0)
    s = T[8] convert(sqrt(f32[8] convert(x)))
    r = T[2,4] reshape(T[8] convert(negate(f32[8] convert(s))))
  })";
  for (const auto& [pass, type] : cases) {
    const auto typed = [bracket = absl::StrCat(type, "[")](absl::string_view text) {
      return absl::StrReplaceAll(text, {{"T[", bracket}});
    };
    ExpectRewrite(pass, typed(kBefore), typed(kAfter));
  }
}

TEST(NormalizationTest, ATotalOrderStillTellsNansApart) {
  absl::StatusOr<Module> module = ParseModule(R"(ENTRY e {
    x = f16[4] constant({nan(0x1), -nan, nan(0x200), -0})
    y = f16[4] constant({nan(0x201), -inf, nan(0x200), 0})
    less = compare(x, y), direction=LT, type=TOTALORDER
    top = topk(x), k=3
    r = tuple(less, top)
  })");
  ASSERT_TRUE(module.ok()) << module.status();
  ASSERT_TRUE(NormalizeF16(*module).ok());
  std::vector<uint64_t> bits;
  for (const Literal& leaf : Interpret(*module, {})->Leaves()) {
    for (int64_t i = 0; i < leaf.shape().element_count(); ++i) bits.push_back(leaf.Bits(i));
  }
  EXPECT_EQ(bits, (std::vector<uint64_t>{1, 1, 0, 1, 0x7E00, 0x7C01, 0x8000, 2, 0, 3}));
}

TEST(NormalizationTest, ADotKeepsItsNarrowOperands) {
  ExpectRewrite(NormalizeBf16, R"(ENTRY e {
    x = bf16[4] parameter(0)
    r = bf16[] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  })",
                R"(ENTRY e {
    x = bf16[4] parameter(0)
    d = f32[] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    r = bf16[] convert(d)
  })");
}

TEST(NormalizationTest, ADotStillRoundsItsIntegerOperands) {
  ExpectRewrite(NormalizeF16, R"(ENTRY e {
    x = s16[4] parameter(0)
    y = s16[4] parameter(1)
    r = f16[] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  })",
                R"(ENTRY e {
    x = f16[4] convert(s16[4] parameter(0))
    y = f16[4] convert(s16[4] parameter(1))
    d = f32[] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    r = f16[] convert(d)
  })");
}

TEST(NormalizationTest, ClonesASharedComputationAndStillRoundsEachStep) {
  ExpectRewrite(NormalizeBf16, R"(
  sum {
    a = bf16[] parameter(0)
    b = bf16[] parameter(1)
    r = add(a, b)
  }
  ENTRY e {
    x = bf16[9] parameter(0)
    z = bf16[] parameter(1)
    s = reduce(x, z), dimensions={0}, to_apply=sum
    r = call(s, z), to_apply=sum
  })",
                R"(
  low {
    a = bf16[] parameter(0)
    b = bf16[] parameter(1)
    r = bf16[] convert(add(f32[] convert(a), f32[] convert(b)))
  }
  high {
    a = f32[] parameter(0)
    b = f32[] parameter(1)
    r = f32[] convert(bf16[] convert(add(a, b)))
  }
  ENTRY e {
    x = bf16[9] parameter(0)
    z = bf16[] parameter(1)
    s = reduce(f32[9] convert(x), f32[] convert(z)), dimensions={0}, to_apply=high
    r = call(bf16[] convert(s), z), to_apply=low
  })");
}

TEST(NormalizationTest, ConvertsATupleResultLeafByLeaf) {
  ExpectRewrite(NormalizeBf16, R"(
  both {
    a = bf16[] parameter(0)
    i = s32[] parameter(1)
    b = bf16[] parameter(2)
    j = s32[] parameter(3)
    r = tuple(maximum(a, b), add(i, j))
  }
  ENTRY e {
    x = bf16[9] parameter(0)
    n = s32[9] parameter(1)
    r = reduce(x, n, bf16[] constant(-inf), s32[] constant(0)), dimensions={0}, to_apply=both
  })",
                R"(
  both {
    a = f32[] parameter(0)
    i = s32[] parameter(1)
    b = f32[] parameter(2)
    j = s32[] parameter(3)
    r = tuple(maximum(a, b), add(i, j))
  }
  ENTRY e {
    x = bf16[9] parameter(0)
    n = s32[9] parameter(1)
    t = reduce(f32[9] convert(x), n, f32[] convert(bf16[] constant(-inf)), s32[] constant(0)),
        dimensions={0}, to_apply=both
    t0 = get-tuple-element(t), index=0
    t1 = get-tuple-element(t), index=1
    r = tuple(bf16[] convert(t0), t1)
  })");
}

TEST(NormalizationTest, KeepsTheTypesOfLoopStateAndBranches) {
  constexpr absl::string_view kModule = R"(
  step {
    x = bf16[] parameter(0)
    r = $step
  }
  more {
    x = bf16[] parameter(0)
    r = $test
  }
  ENTRY e {
    p = pred[] parameter(0)
    w = bf16[] while(bf16[] constant(3)), condition=more, body=step
    r = bf16[] conditional(p, w, w), true_computation=step, false_computation=step
  })";
  ExpectRewrite(
      NormalizeBf16,
      absl::StrReplaceAll(kModule, {{"$step", "multiply(x, x)"}, {"$test", "is-finite(x)"}}),
      absl::StrReplaceAll(
          kModule, {{"$step", "bf16[] convert(multiply(f32[] convert(x), f32[] convert(x)))"},
                    {"$test", "is-finite(f32[] convert(x))"}}));
}

std::string Mixed(absl::string_view line) {
  return absl::StrCat(R"(ENTRY e {
    b = bf16[4] parameter(0)
    h = f16[4] parameter(1)
    f = f32[4] parameter(2)
    d = f64[4] parameter(3)
    p = pred[4] parameter(4)
    q = f8e4m3fn[4] parameter(5)
    r = )",
                      line, "}");
}

TEST(MixedPrecisionRemovalTest, LeavesOneFloatType) {
  constexpr std::pair<absl::string_view, absl::string_view> kCases[] = {
      {"bf16[4] add(b, b)", "bf16[4] add(b, b)"},
      {"f32[4] add(b, f)", "add(f32[4] convert(b), f)"},
      {"bf16[4] add(f, f)", "bf16[4] convert(add(f, f))"},
      {"f16[4] add(b, h)", "f16[4] convert(add(f32[4] convert(b), f32[4] convert(h)))"},
      {"f32[4] add(f, d)", "f32[4] convert(add(f64[4] convert(f), d))"},
      // What only picks may round first...
      {"bf16[4] maximum(b, f)", "maximum(b, bf16[4] convert(f))"},
      {"bf16[2,2] reshape(d)", "bf16[2,2] reshape(bf16[4] convert(d))"},
      // ...but not with a pred operand, nor where a large value rounds to NaN.
      {"bf16[4] select(p, b, f)", "bf16[4] convert(select(p, f32[4] convert(b), f))"},
      {"f8e4m3fn[4] maximum(q, f)", "f8e4m3fn[4] convert(maximum(f32[4] convert(q), f))"},
  };
  for (const auto& [before, after] : kCases) {
    ExpectRewrite(RemoveMixedPrecision, Mixed(before), Mixed(after));
    EXPECT_TRUE(Verify(*ParseModule(Mixed(after)), VerifyMode::kStrict).ok());
  }
}

TEST(MixedPrecisionRemovalTest, ALowReducerStillRoundsHighElements) {
  ExpectRewrite(RemoveMixedPrecision, R"(
  larger {
    a = bf16[] parameter(0)
    b = bf16[] parameter(1)
    r = maximum(a, b)
  }
  ENTRY e {
    r = f32[] reduce(f32[9] parameter(0), f32[] parameter(1)), dimensions={0}, to_apply=larger
  })",
                R"(
  larger {
    a = f32[] parameter(0)
    b = f32[] parameter(1)
    r = f32[] convert(maximum(bf16[] convert(a), bf16[] convert(b)))
  }
  ENTRY e {
    r = f32[] reduce(f32[9] parameter(0), f32[] parameter(1)), dimensions={0}, to_apply=larger
  })");
}

std::string Reducer(absl::string_view type, absl::string_view root) {
  return absl::StrCat(type, "_op { a = ", type, "[] parameter(0) b = ", type,
                      "[] parameter(1) r = ", root, "}");
}

TEST(SumWideningTest, WidensAPlainAddAndLeavesItsOtherUsers) {
  ExpectRewrite(WidenSums, Reducer("f16", "add(b, a)") + R"(ENTRY e {
    x = f16[9] parameter(0)
    z = f16[] parameter(1)
    s = reduce-window(x, z), window={size=3}, to_apply=f16_op
    r = map(s, s), to_apply=f16_op
  })",
                Reducer("f16", "add(b, a)") + Reducer("f32", "add(a, b)") + R"(ENTRY e {
    x = f16[9] parameter(0)
    z = f16[] parameter(1)
    w = reduce-window(f32[9] convert(x), f32[] convert(z)), window={size=3}, to_apply=f32_op
    s = f16[7] convert(w)
    r = map(s, s), to_apply=f16_op
  })",
                kChangesValues);
}

TEST(SumWideningTest, LeavesOtherReducers) {
  for (const char* root : {"multiply(a, b)", "add(a, a)", "add(a, abs(b))"}) {
    ExpectNoRewrite(WidenSums, Reducer("f16", root) + R"(ENTRY e {
      r = reduce(f16[9] parameter(0), f16[] parameter(1)), dimensions={0}, to_apply=f16_op
    })");
  }
}

TEST(SumWideningTest, ASumPassesTheLargestValueInAnyOrder) {
  for (const char* terms :
       {"65504, 65504, -65504", "65504, -65504, 65504", "-65504, 65504, 65504"}) {
    const absl::StatusOr<Module> module = ParseModule(
        absl::StrCat(Reducer("f16", "add(a, b)"), "ENTRY e { x = f16[3] constant({", terms,
                     "}) r = reduce(x, f16[] constant(0)), dimensions={0}, to_apply=f16_op }"));
    ASSERT_TRUE(module.ok()) << module.status();
    EXPECT_EQ(Interpret(*module, {})->Number(0), 65504);
  }
}

}  // namespace
}  // namespace hlojit
