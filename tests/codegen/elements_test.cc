// Each op of the ElementEmitter against the evaluator, for several vector lengths and processors.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/tests/codegen/element_loop.h"

namespace hlojit {
namespace {

using enum ElementType;
using Instructions = std::vector<Instruction*>;

constexpr int64_t kCount = 3072;  // A multiple of every length below.

std::vector<ElementType> RealTypes() {
  std::vector<ElementType> types;
  for (ElementType type : kAllElementTypes) {
    if (type == kPred || IsInteger(type) || IsFloat(type)) types.push_back(type);
  }
  return types;
}

uint64_t Mask(ElementType type) { return ~uint64_t{0} >> (64 - BitWidth(type)); }

// A special value, a small number, a rounding tie or a neighbour of one, or any bits at all.
uint64_t AwkwardBits(ElementType type, std::mt19937_64& random) {
  constexpr double kSpecial[] = {0,    -0.0,  1,      -1,     HUGE_VAL,  -HUGE_VAL,
                                 NAN,  0.5,   464,    88.9,   710.2,     -103.5,
                                 -744, 65520, 0x1p31, 0x1p63, 709.782712};
  const int width = BitWidth(type);
  const uint64_t nudge = random() % 3 - 1;
  switch (random() % 5) {
    case 0:
      if (IsFloat(type)) return EncodeFloat(type, kSpecial[random() % std::size(kSpecial)]);
      return (random() % 2 << (width - 1)) + nudge;
    case 1:
      if (IsFloat(type)) return EncodeFloat(type, std::normal_distribution(0.0, 3.0)(random));
      return random() % 72 - 4;
    case 2: {
      const int64_t few_bits = static_cast<int64_t>(random()) >> (52 + random() % 12);
      if (!IsFloat(type)) return (static_cast<uint64_t>(few_bits) << random() % width) + nudge;
      return EncodeFloat(type, std::ldexp(few_bits, static_cast<int>(random() % 64) - 40)) + nudge;
    }
    case 3:
      return random() >> random() % 64;
    default:
      return random();
  }
}

std::vector<Literal> Samples(const std::vector<ElementType>& types) {
  std::mt19937_64 random(types.size());
  std::vector<Literal> samples;
  for (ElementType type : types) {
    Literal& sample = samples.emplace_back(Shape(type, {kCount}));
    for (int64_t i = 0; i < kCount; ++i) sample.SetBits(i, AwkwardBits(type, random) & Mask(type));
  }
  return samples;
}

Literal EveryCode(ElementType type) {
  const int64_t count = (Mask(type) / kCount + 1) * kCount;
  Literal codes(Shape(type, {count}));
  for (int64_t i = 0; i < count; ++i) codes.SetBits(i, i & Mask(type));
  return codes;
}

// The evaluator's result is correctly rounded, so 2 ULP from the truth is at most 2 steps from it.
bool Agree(const Instruction& op, const Literal& actual, const Literal& expected, int64_t i) {
  const uint64_t x = actual.Bits(i), y = expected.Bits(i);
  if (x == y || !IsFloat(op.type())) return x == y;
  if (std::isnan(actual.Number(i)) || std::isnan(expected.Number(i))) {
    return std::isnan(actual.Number(i)) && std::isnan(expected.Number(i));
  }
  const uint64_t steps = IsNarrowFloat(op.type()) ? 1 : 2;
  return op.has(kTranscendental) && std::max(x, y) - std::min(x, y) <= steps;
}

struct Setting {
  int lanes;
  int x86_level = 0;  // Of an older processor than this one, if not 0.
};

class ElementsTest : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    target_ = FindTarget("").value();
    const int level = GetParam().x86_level;
    if (level == 3 && HostVectorUnit() < VectorUnit::kAvx2) GTEST_SKIP();
    if (level != 0)
      target_ = FindTarget(target_.is_x86 ? absl::StrCat("x86-64-v", level) : "aarch64").value();
  }

  // Compares each instruction that `build` returns.
  void Check(const std::vector<Literal>& arguments,
             const std::function<Instructions(Builder&, const Instructions&)>& build) {
    Module module;
    Builder b(*module.AddComputation("f"));
    Instructions parameters;
    for (const Literal& argument : arguments) parameters.push_back(b.Parameter(argument.shape()));
    const Instructions ops = build(b, parameters);
    const Computation& computation = *b.Finish(b.Tuple(ops));
    const std::vector<Literal> expected = Evaluate(computation, arguments).value().Leaves();
    const auto actual = ElementLoop(computation, GetParam().lanes, target_).Run(arguments);
    for (size_t k = 0; k < ops.size(); ++k) {
      for (int64_t i = 0; i < actual[k].shape().element_count(); ++i) {
        if (Agree(*ops[k], actual[k], expected[k], i)) continue;
        std::string operands;
        for (const Literal& x : arguments) {
          absl::StrAppend(&operands, " ", Name(x.shape().type()), " ", absl::Hex(x.Bits(i)));
        }
        ADD_FAILURE() << "result " << k << ", " << Name(ops[k]->type()) << " "
                      << Name(ops[k]->opcode()) << " of" << operands << std::hex << ": "
                      << actual[k].Bits(i) << ", not " << expected[k].Bits(i);
        break;
      }
    }
  }

  Target target_;
};

Instructions PlainOps(Builder& b, const Instructions& x) {
  const ElementType type = x[0]->type();
  const Trait kind = type == kPred ? kOnPred : IsFloat(type) ? kOnFloats : kOnIntegers;
  Instructions ops;
  for (Opcode opcode : kAllOpcodes) {
    if (!Has(opcode, kind) || Has(opcode, kExpanded) || opcode == Opcode::kConvert ||
        opcode == Opcode::kStochasticConvert || opcode == Opcode::kSelect ||
        !std::holds_alternative<NoAttrs>(DefaultAttrs(opcode))) {
      continue;
    }
    ops.push_back(b.Op(opcode, absl::MakeSpan(x).first(Arity(opcode))));
  }
  using enum Direction;
  for (Direction direction : {kEq, kNe, kLt, kLe, kGt, kGe}) {
    ops.push_back(b.Select(b.Compare(direction, x[0], x[1]), x[1], x[2]));
    if (IsFloat(type)) ops.push_back(b.Compare(direction, x[0], x[1], CompareType::kTotalOrder));
  }
  return ops;
}

TEST_P(ElementsTest, PlainOps) {
  for (ElementType type : RealTypes()) {
    if (!IsNarrowFloat(type) || type == kBF16) Check(Samples({type, type, type}), PlainOps);
  }
}

// A result that underflows on the way must not lose its sign.
TEST_P(ElementsTest, SmallestSubnormals) {
  for (ElementType type : {kF32, kF64}) {
    std::vector<Literal> arguments = Samples({type, type, type});
    for (int64_t i = 0; i < kCount; ++i) {
      arguments[0].SetBits(i, static_cast<uint64_t>(i % 2) << (BitWidth(type) - 1) | i / 2);
    }
    Check(arguments, PlainOps);
  }
}

TEST_P(ElementsTest, TotalOrderTellsEveryCodeApart) {
  for (ElementType type : {kF16, kF8E4M3FNUZ, kF8E8M0FNU, kF4E2M1FN}) {
    const Literal codes = EveryCode(type);
    Literal others = codes;
    for (int64_t i = 0; i < codes.shape().element_count(); ++i) {
      others.SetBits(i, (i + 509) & Mask(type));
    }
    Check({codes, others}, [](Builder& b, const Instructions& x) {
      return Instructions{b.Compare(Direction::kLt, x[0], x[1], CompareType::kTotalOrder)};
    });
  }
}

TEST_P(ElementsTest, ConstantOperands) {
  for (ElementType type : {kF32, kS8, kU32, kS64, kU64}) {
    Check(Samples({type}), [&](Builder& b, const Instructions& x) {
      Instructions ops;
      for (double number : {0.0, -0.0, -1.0, 7.0, 64.0, double{NAN}}) {
        Literal splat(x[0]->shape());
        for (int64_t i = 0; i < kCount; ++i) splat.SetNumber(i, number);
        Instruction* y = b.Constant(splat);
        ops.insert(ops.end(), {b.Maximum(x[0], y), b.Minimum(y, x[0]), b.Divide(x[0], y)});
        if (IsInteger(type)) ops.insert(ops.end(), {b.Remainder(x[0], y), b.ShiftLeft(x[0], y)});
      }
      return ops;
    });
  }
}

TEST_P(ElementsTest, ConstantExponentsAndBases) {
  for (ElementType type : {kF32, kF64, kBF16}) {
    Check(Samples({type}), [&](Builder& b, const Instructions& x) {
      Instructions ops;
      for (double number : {-3.0, -2.0, -1.0, -0.5, 0.0, 0.25, 0.5, 1.0, 1.5, 2.5, 3.0, 4.0}) {
        Instruction* constant = b.Splat(x[0]->shape(), number);
        ops.insert(ops.end(), {b.Power(x[0], constant), b.Power(constant, x[0])});
      }
      return ops;
    });
  }
}

TEST_P(ElementsTest, Conversions) {
  for (ElementType from : RealTypes()) {
    const Literal argument = BitWidth(from) <= 8 ? EveryCode(from) : Samples({from})[0];
    Check({argument}, [&](Builder& b, const Instructions& x) {
      Instructions ops;
      for (ElementType to : RealTypes()) {
        // A narrow float reaches every other type through f32.
        if (IsNarrowFloat(from) && to != kF32 && to != kS32 && to != kPred) continue;
        ops.push_back(b.Convert(x[0], to));
        if (from == kF32) ops.push_back(b.Convert(ops.back(), kF32));
      }
      return ops;
    });
  }
}

TEST_P(ElementsTest, EverySixteenBitFloat) {
  for (ElementType type : {kF16, kBF16}) {
    Check({EveryCode(type)}, [&](Builder& b, const Instructions& x) {
      Instruction* wide = b.Convert(x[0], kF32);
      Instruction* square = b.Convert(b.Multiply(wide, wide), type);
      Instruction* picked = b.Select(b.Compare(Direction::kLt, x[0], square), square, x[0]);
      return Instructions{wide, square, b.Subtract(picked, x[0]), b.Exp(x[0])};
    });
  }
}

TEST_P(ElementsTest, ReducePrecisionAndStochasticConvert) {
  for (ElementType type : {kF64, kF32, kF16, kBF16, kF8E5M2, kF8E4M3FN, kF8E4M3FNUZ}) {
    Check(Samples({type, UnsignedType(BitWidth(type))}), [&](Builder& b, const Instructions& x) {
      Instructions ops;
      for (auto [e, m] : {std::pair{1, 0}, {3, 1}, {4, 3}, {5, 10}, {8, 0}, {3, 99}, {99, 99}}) {
        ops.push_back(b.ReducePrecision(x[0], e, m));
      }
      for (ElementType to : {kS8, kS32, kS64}) {
        ops.push_back(b.OpWithShape(Opcode::kStochasticConvert, x[0]->shape().WithType(to), x));
      }
      return ops;
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Settings, ElementsTest,
                         testing::Values(Setting{1}, Setting{12}, Setting{3, 2}, Setting{8, 3}),
                         [](const testing::TestParamInfo<Setting>& info) {
                           return absl::StrCat(info.param.x86_level != 0 ? "Old" : "Host",
                                               info.param.lanes);
                         });

TEST(TranscendentalsTest, BitsDoNotDependOnTheVectorLength) {
  const Target target = FindTarget("").value();
  for (ElementType type : {kF32, kF64}) {
    Module module;
    Builder b(*module.AddComputation("f"));
    Instruction* x = b.Parameter(Shape(type, {kCount}));
    Instruction* finite = b.Select(b.IsFinite(x), x, b.Constant(Literal(x->shape())));
    const Computation& f = *b.Finish(
        b.Tuple({b.Sin(finite), b.Tan(finite), b.Tanh(finite), b.Power(b.Abs(finite), finite)}));
    EXPECT_TRUE(ElementLoop(f, 1, target).Run(Samples({type})) ==
                ElementLoop(f, 32, target).Run(Samples({type})));
  }
}

TEST(TargetTest, RefusesUnknownProcessors) {
  for (const char* name : {"pentium9", "i686"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(FindTarget(name).status())) << name;
  }
}

TEST(TargetTest, RefusesToLoadCodeThatCannotRunHere) {
  const Target host = FindTarget("").value();
  if (!host.is_x86 || host.cpu.starts_with("bdver")) GTEST_SKIP();
  const absl::Status status = LoadObjects({}, {}, "f", FindTarget("bdver2").value()).status();
  EXPECT_NE(status.message().find("xop"), std::string::npos) << status;
}

TEST(JitTest, ReportsAMissingSymbol) {
  EXPECT_FALSE(LoadObjects({}, {}, "absent_symbol", FindTarget("").value()).ok());
}

}  // namespace
}  // namespace hlojit
