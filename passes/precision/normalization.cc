// Makes each instruction fit what a back end can do in a low float type. There are three steps:
// widen the result if it may not be low, widen each operand that may not be, and then, if both
// types are left and may not mix, move the whole instruction to one of them. That is f32, unless
// the op only picks among its operands. A convert after the instruction rounds as before, so no
// value changes:
//
//   bf16 add(a, b)   =>   bf16 convert(f32 add(f32 convert(a), f32 convert(b)))
//
// Mixed-precision removal is the last step alone.
#include <algorithm>
#include <bit>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/match.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// One bit for each float type.
using TypeSet = uint64_t;

constexpr TypeSet SetOf(ElementType type) { return TypeSet{1} << static_cast<int>(type); }

TypeSet FloatsIn(const Shape& shape) {
  TypeSet types = IsFloat(shape.type()) ? SetOf(shape.type()) : 0;
  for (const Shape& element : shape.elements()) types |= FloatsIn(element);
  return types;
}

TypeSet FloatsInSignature(const Computation& callee) {
  TypeSet types = FloatsIn(callee.root()->shape());
  for (const Instruction* parameter : callee.parameters()) types |= FloatsIn(parameter->shape());
  return types;
}

// The computation of a collective is shared between devices, and stays as it is.
ComputationSpan CalleesOf(const Instruction& instruction) {
  return instruction.has(kCollective) ? ComputationSpan() : instruction.callees();
}

TypeSet FloatsIn(const Instruction& instruction) {
  TypeSet types = FloatsIn(instruction.shape());
  for (const Instruction* operand : instruction.operands()) types |= FloatsIn(operand->shape());
  for (const Computation* callee : CalleesOf(instruction)) types |= FloatsInSignature(*callee);
  return types;
}

// Whether rounding the operands to the result's type gives what rounding the result does.
bool CommutesWithRounding(const Instruction& instruction) {
  // Without infinities, rounding is not monotonic: a large value becomes NaN.
  const bool picks = (instruction.is(Opcode::kAbs) || instruction.is(Opcode::kMaximum) ||
                      instruction.is(Opcode::kMinimum) || instruction.is(Opcode::kClamp)) &&
                     IsFloat(instruction.type()) &&
                     FormatOf(instruction.type()).specials == FloatFormat::Specials::kIeee;
  return (picks || instruction.has(kMovesData)) &&
         std::ranges::all_of(instruction.operands(),
                             [](const Instruction* x) { return IsFloat(x->type()); });
}

// Which types are to become which.
struct Widening {
  TypeSet low;
  ElementType high;

  bool Applies(const Shape& shape) const { return (FloatsIn(shape) & low) != 0; }
  Shape Of(const Shape& shape) const {
    if (!shape.is_tuple()) return Applies(shape) ? shape.WithType(high) : shape;
    std::vector<Shape> elements;
    for (const Shape& element : shape.elements()) elements.push_back(Of(element));
    return Shape::Tuple(std::move(elements));
  }
};

// Converts leaf by leaf.
Instruction* ConvertTo(Builder& b, Instruction* value, const Shape& shape) {
  if (value->shape() == shape) return value;
  if (!shape.is_tuple()) return b.Convert(value, shape.type());
  std::vector<Instruction*> elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(ConvertTo(b, b.GetTupleElement(value, elements.size()), element));
  }
  return b.Tuple(elements);
}

// A product converts integer operands to its result's type, which it must go on doing if that
// grows.
std::vector<Instruction*> ExplicitOperands(const Instruction& instruction, Builder& b) {
  std::vector<Instruction*> operands;
  const bool rounds = IsProduct(instruction) && IsFloat(instruction.type());
  for (Instruction* x : instruction.operands()) {
    operands.push_back(rounds && !IsFloat(x->type()) ? b.Convert(x, instruction.type()) : x);
  }
  return operands;
}

// For a computation whose high arguments all hold low values. Rounding those, or the greater of two
// of them, does nothing; without it, a maximum or an argmax is as plain in high as it was in low.
Instruction* SkipIdleRounding(Instruction& widen, Builder& b) {
  const auto argument = m::Parameter();
  const auto exact =
      m::AnyOf(argument, m::Maximum(argument, argument), m::Minimum(argument, argument));
  Instruction* x = nullptr;
  if (Match(widen, m::Convert(m::Convert(m::As(&x, exact))))) {
    return x->type() == widen.type() ? x : nullptr;
  }
  if (!Match(widen, m::Convert(m::As(&x, m::Select(m::Any(), m::Convert(), m::Convert()))))) {
    return nullptr;
  }
  return b.Select(x->operand(0), b.Convert(x->operand(1), widen.type()),
                  b.Convert(x->operand(2), widen.type()));
}

class Normalizer {
 public:
  // The three steps for one low type.
  absl::StatusOr<Instruction*> Normalize(Instruction& instruction, Builder& b, ElementType low,
                                         const FloatSupport& support) {
    if (IsLeftAlone(instruction) || (FloatsIn(instruction) & SetOf(low)) == 0) return nullptr;
    // These work on the bits of their operand's own type, so in f32 they would mean something else.
    if (instruction.is(Opcode::kStochasticConvert) || instruction.is(Opcode::kReducePrecision)) {
      return nullptr;
    }
    const Widening widening{SetOf(low), ElementType::kF32};
    std::vector<Instruction*> operands = ExplicitOperands(instruction, b);
    Shape shape = instruction.shape();
    if (!support.MayResultBeLow(instruction)) shape = widening.Of(shape);
    TypeSet remaining = FloatsIn(shape);
    bool all_may_be_low = true;
    for (int i = 0; i < operands.size(); ++i) {
      const bool may_be_low = support.MayOperandBeLow(instruction, i);
      const Shape& from = operands[i]->shape();
      remaining |= FloatsIn(may_be_low ? from : widening.Of(from));
      all_may_be_low &= may_be_low;
    }
    for (const Computation* callee : CalleesOf(instruction)) {
      remaining |= FloatsInSignature(*callee);
    }

    const TypeSet both = SetOf(low) | SetOf(widening.high);
    // A scan hands its values to its body as they are, so it cannot mix whatever the back end says.
    if ((remaining & both) == both &&
        (instruction.is(Opcode::kScan) || !support.MayMix(instruction))) {
      return shape.type() == low && all_may_be_low && CommutesWithRounding(instruction)
                 ? AllLow(instruction, b)
                 : AllHigh(instruction, b, widening);
    }
    for (int i = 0; i < operands.size(); ++i) {
      if (support.MayOperandBeLow(instruction, i)) continue;
      operands[i] = ConvertTo(b, operands[i], widening.Of(operands[i]->shape()));
    }
    if (shape == instruction.shape() && operands == instruction.operands()) return nullptr;
    return Rebuild(instruction, b, operands, shape, instruction.callees());
  }

  absl::StatusOr<Instruction*> Unmix(Instruction& instruction, Builder& b) {
    if (!MixesFloatTypes(instruction)) return nullptr;
    const TypeSet types = FloatsIn(instruction);
    const bool has_f64 = (types & SetOf(ElementType::kF64)) != 0;
    const ElementType high = has_f64 ? ElementType::kF64 : ElementType::kF32;
    return instruction.type() != high && CommutesWithRounding(instruction)
               ? AllLow(instruction, b)
               : AllHigh(instruction, b, {types & ~SetOf(high), high});
  }

 private:
  static Instruction* Rebuild(Instruction& instruction, Builder& b, InstructionSpan operands,
                              const Shape& shape, ComputationSpan callees) {
    Instruction* clone = b.computation().AddClone(instruction, operands);
    clone->set_shape(shape);
    for (int i = 0; i < callees.size(); ++i) clone->set_callee(i, callees[i]);
    return ConvertTo(b, clone, instruction.shape());
  }

  static absl::StatusOr<Instruction*> AllLow(Instruction& instruction, Builder& b) {
    std::vector<Instruction*> operands;
    for (Instruction* x : instruction.operands()) {
      operands.push_back(b.Convert(x, instruction.type()));
    }
    return Rebuild(instruction, b, operands, instruction.shape(), {});
  }

  absl::StatusOr<Instruction*> AllHigh(Instruction& instruction, Builder& b, Widening widening) {
    std::vector<Instruction*> operands;
    for (Instruction* x : ExplicitOperands(instruction, b)) {
      operands.push_back(ConvertTo(b, x, widening.Of(x->shape())));
    }
    const bool only_low =
        FloatsIn(instruction) == widening.low && std::has_single_bit(widening.low);
    std::vector<Computation*> callees;
    for (Computation* callee : CalleesOf(instruction)) {
      HLOJIT_ASSIGN_OR_RETURN(Computation * high, HighCallee(*callee, b, widening, only_low));
      callees.push_back(high);
    }
    return Rebuild(instruction, b, operands, widening.Of(instruction.shape()), callees);
  }

  // A clone, since others may share the callee, that takes and returns high values.
  absl::StatusOr<Computation*> HighCallee(Computation& callee, const Builder& caller,
                                          Widening widening, bool arguments_are_low) {
    if ((FloatsInSignature(callee) & widening.low) == 0) return &callee;
    Computation*& clone = clones_[{&callee, widening.high, arguments_are_low}];
    if (clone != nullptr) return clone;
    Builder b = caller.NewComputation(absl::StrCat(callee.name(), "_", Name(widening.high)));
    std::vector<Instruction*> arguments;
    for (const Instruction* low : callee.parameters()) {
      Instruction* high = b.Parameter(widening.Of(low->shape()), low->name());
      arguments.push_back(ConvertTo(b, high, low->shape()));
    }
    Instruction* root = b.computation().AddInlined(callee, arguments);
    clone = b.Finish(ConvertTo(b, root, widening.Of(root->shape())));
    if (arguments_are_low) {
      const auto rule = [&](Instruction& widen, Builder& b) {
        const bool from_low = widen.is(Opcode::kConvert) && widen.type() == widening.high &&
                              widening.Applies(widen.operand(0)->shape());
        return from_low ? SkipIdleRounding(widen, b) : nullptr;
      };
      HLOJIT_RETURN_IF_ERROR(RewriteToFixedPoint(*clone, {rule}).status());
    }
    clone->RemoveDeadInstructions();
    return clone;
  }

  absl::flat_hash_map<std::tuple<const Computation*, ElementType, bool>, Computation*> clones_;
};

absl::StatusOr<bool> RewriteAndTidy(Module& module, const Rule& rule) {
  HLOJIT_ASSIGN_OR_RETURN(const bool changed, RewriteOnce(module, {rule}));
  if (changed) HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {SkipTuple}).status());
  return changed;
}

}  // namespace

bool IsLeftAlone(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kAddDependency:
    case Opcode::kAllGatherStart:
    case Opcode::kAsyncStart:
    case Opcode::kBitcast:
    case Opcode::kBitcastConvert:
    case Opcode::kCall:
    case Opcode::kCollectivePermuteStart:
    case Opcode::kConditional:
    case Opcode::kConstant:
    case Opcode::kConvert:
    case Opcode::kCopyStart:
    case Opcode::kCustomCall:
    case Opcode::kDomain:
    case Opcode::kFusion:
    case Opcode::kOptBarrier:
    case Opcode::kParameter:
    case Opcode::kRngBitGenerator:
    case Opcode::kTuple:
    case Opcode::kWhile:
      return true;
    default:
      return instruction.has(kSideEffect) ||
             std::ranges::any_of(instruction.operands(),
                                 [](const Instruction* x) { return x->shape().is_tuple(); });
  }
}

bool MixesFloatTypes(const Instruction& instruction) {
  return !IsLeftAlone(instruction) && std::popcount(FloatsIn(instruction)) > 1;
}

std::vector<ElementType> FloatTypesIn(const Module& module) {
  TypeSet found = 0;
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* value : computation->PostOrder()) found |= FloatsIn(value->shape());
  }
  std::vector<ElementType> types;
  for (const ElementType type : kAllElementTypes) {
    if ((found & SetOf(type)) != 0) types.push_back(type);
  }
  return types;
}

absl::StatusOr<bool> NormalizeFloats(Module& module, ElementType low, const FloatSupport& support) {
  if (!IsNarrowFloat(low)) return InvalidArgument(Name(low), " is no float type below f32");
  Normalizer normalizer;
  return RewriteAndTidy(module, [&](Instruction& instruction, Builder& b) {
    return normalizer.Normalize(instruction, b, low, support);
  });
}

absl::StatusOr<bool> RemoveMixedPrecision(Module& module) {
  Normalizer normalizer;
  return RewriteAndTidy(module, [&](Instruction& instruction, Builder& b) {
    return normalizer.Unmix(instruction, b);
  });
}

}  // namespace hlojit
