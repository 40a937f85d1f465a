// Sends each elementwise op to the code for its type, and converts between types.
//
// A narrow float is kept as its bits. So `convert(convert(x to bf16) to f32)`, which normalization
// puts between any two ops, would pack each vector and unpack it again. To avoid that, rounding
// remembers the f32 value that it has rounded to, and widening takes it from there.
#include "hlojit/codegen/emit/elements/element_emitter.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "hlojit/codegen/emit/elements/float_ops.h"
#include "hlojit/codegen/emit/elements/integer_ops.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/emit/elements/narrow_floats.h"
#include "hlojit/codegen/emit/elements/transcendentals.h"
#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/match.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"

namespace hlojit {
namespace {

using enum ElementType;
using LanesVector = absl::InlinedVector<Lanes, 3>;

// An element's bits, as an integer of exactly the type's width, and back.
Lanes ToBits(Lanes x, ElementType type) { return x.AsInteger().Resize(BitWidth(type)); }

Lanes FromBits(Lanes bits, ElementType type) {
  if (type == kF32 || type == kF64) return bits.AsFloat();
  return type == kPred ? bits.Resize(1) : bits.Resize(8 * ByteWidth(type));
}

Lanes IntegerToFloat(Lanes x, bool is_signed, int bits) {
  if (x.width() < 32) return x.Resize(32, is_signed).ToFloat(bits);
  if (is_signed) return x.ToFloat(bits);
  return x.With(x.builder().CreateUIToFP(x.value(), x.FloatType(bits)));
}

// An f32 that rounds to the narrow float type `to` as the integer `x` does.
Lanes IntegerToF32ForNarrowing(Lanes x, bool is_signed, ElementType to) {
  // Integers that f32 has to round overflow every narrow type with fewer exponent bits.
  if (x.width() <= 16 || FormatOf(to).exponent_bits < 8) return IntegerToFloat(x, is_signed, 32);
  if (x.width() == 64) {
    // Where f64 lacks room for the low 11 bits, they only count as being zero or not.
    constexpr int64_t kLowBits = (1 << 11) - 1;
    constexpr int64_t kExactLimit = int64_t{1} << 53;
    const Lanes is_long = is_signed ? x + kExactLimit >= 2 * kExactLimit : x >= kExactLimit;
    x = x.Unless(is_long, (x | ((x & kLowBits) + kLowBits)) & ~kLowBits);
  }
  return RoundToOddF32(IntegerToFloat(x, is_signed, 64));
}

// Whether a NaN result is either the processor's default one or an operand, perhaps made quiet.
bool PassesNansOn(Opcode opcode, const Target& target) {
  using enum Opcode;
  constexpr Opcode kPlain[] = {kAbs, kAdd, kDivide, kMultiply, kNegate, kRsqrt, kSqrt, kSubtract};
  constexpr Opcode kInline[] = {kExp, kLogistic, kTanh};
  return llvm::is_contained(kPlain, opcode) ||
         (target.has_fma && llvm::is_contained(kInline, opcode));
}

// The type that an op works in: floats are widened to f32, or to f64 if there is one, unless it is
// their codes that are compared.
ElementType WorkingType(const Instruction& instruction) {
  const ElementType type = instruction.operands().back()->type();
  if (!IsFloat(type)) return type;
  if (instruction.is(Opcode::kCompare) && instruction.operand(0)->type() == type &&
      instruction.attrs<CompareAttrs>().type == CompareType::kTotalOrder) {
    return type;
  }
  const auto is_f64 = [](const Instruction* x) { return x->type() == kF64; };
  return is_f64(&instruction) || std::ranges::any_of(instruction.operands(), is_f64) ? kF64 : kF32;
}

}  // namespace

llvm::Type* ElementEmitter::MemoryType(ElementType type) const {
  if (type == kF32) return b_.getFloatTy();
  if (type == kF64) return b_.getDoubleTy();
  return b_.getIntNTy(8 * ByteWidth(type));
}

llvm::Value* ElementEmitter::FromMemory(ElementType type, llvm::Value* stored) {
  return type == kPred ? Lanes(b_, stored).Differs(0).value() : stored;
}

llvm::Value* ElementEmitter::ToMemory(ElementType type, llvm::Value* value) {
  return type == kPred ? Lanes(b_, value).Resize(8).value() : value;
}

llvm::Constant* ElementEmitter::Constant(const Literal& literal, int64_t i) const {
  const ElementType type = literal.shape().type();
  if (type == kPred) return b_.getInt1(literal.Bits(i) != 0);
  return llvm::ConstantExpr::getBitCast(b_.getIntN(8 * ByteWidth(type), literal.Bits(i)),
                                        MemoryType(type));
}

bool ElementEmitter::HasShortNans(llvm::Value* value) const {
  if (has_short_nans_.lookup(value)) return true;
  if (value->getType()->isVectorTy()) {
    llvm::Value* element = llvm::getSplatValue(value);
    return element != nullptr && HasShortNans(element);
  }
  return llvm::PatternMatch::match(value, llvm::PatternMatch::m_NonNaN());
}

Lanes ElementEmitter::WidenNarrowFloat(Lanes code, ElementType type) {
  const WideForm known = wide_forms_.lookup(code.value());
  if (known.value != nullptr && known.type == type) return code.With(known.value);
  const Lanes wide = Widen(code, type, target_);
  if (type == kBF16) has_short_nans_[wide.value()] = true;
  return wide;
}

Lanes ElementEmitter::RoundToNarrowFloat(Lanes x, ElementType type) {
  auto [code, wide] = Narrow(x, type, HasShortNans(x.value()), target_);
  if (type == kBF16) has_short_nans_[wide.value()] = true;
  // Equal constants are one object, so what is recorded for one would be found for the others.
  if (!llvm::isa<llvm::Constant>(code.value())) {
    wide_forms_[code.value()] = {type, wide.value()};
  }
  return code;
}

Lanes ElementEmitter::ConvertLanes(Lanes x, ElementType from, ElementType to) {
  if (from == to) return x;
  if (IsNarrowFloat(from)) return ConvertLanes(WidenNarrowFloat(x, from), kF32, to);
  if (to == kPred) return x.Differs(0);
  if (IsFloat(from)) {
    if (IsInteger(to)) return FromBits(FloatToInteger(x, BitWidth(to), IsSigned(to)), to);
    if (!IsNarrowFloat(to)) return x.Resize(BitWidth(to));
    return RoundToNarrowFloat(from == kF64 ? RoundToOddF32(x) : x, to);
  }
  x = ToBits(x, from);
  if (IsInteger(to)) return FromBits(x.Resize(BitWidth(to), IsSigned(from)), to);
  if (!IsNarrowFloat(to)) return IntegerToFloat(x, IsSigned(from), BitWidth(to));
  const Lanes number = IntegerToF32ForNarrowing(x, IsSigned(from), to);
  has_short_nans_[number.value()] = true;
  return RoundToNarrowFloat(number, to);
}

llvm::Value* ElementEmitter::Convert(llvm::Value* value, ElementType from, ElementType to) {
  return ConvertLanes(Lanes(b_, value), from, to).value();
}

Lanes ElementEmitter::Select(ElementType type, Lanes condition, Lanes on_true, Lanes on_false) {
  const Lanes result = on_false.Unless(condition, on_true);
  if (HasShortNans(on_true.value()) && HasShortNans(on_false.value())) {
    has_short_nans_[result.value()] = true;
  }
  const bool has_wide_form =
      wide_forms_.count(on_true.value()) + wide_forms_.count(on_false.value()) > 0;
  if (IsNarrowFloat(type) && has_wide_form) {
    const Lanes wide_true = WidenNarrowFloat(on_true, type);
    const Lanes wide = Select(kF32, condition, wide_true, WidenNarrowFloat(on_false, type));
    wide_forms_[result.value()] = {type, wide.value()};
  }
  return result;
}

Lanes ElementEmitter::ComputeOp(Opcode opcode, ElementType type, absl::Span<const Lanes> operands) {
  if (!IsFloat(type)) return IntegerOp(opcode, operands, IsSigned(type), target_);
  const Lanes result = Has(opcode, kTranscendental) ? Transcendental(opcode, operands, target_)
                                                    : FloatOp(opcode, operands, target_);
  const auto has_short_nans = [&](const Lanes& x) { return HasShortNans(x.value()); };
  if (PassesNansOn(opcode, target_) && std::ranges::all_of(operands, has_short_nans)) {
    has_short_nans_[result.value()] = true;
  }
  return result;
}

// `operands` are floats, or else integers of exactly the width of `type`. So is the result.
Lanes ElementEmitter::Compute(const Instruction& instruction, ElementType type,
                              absl::Span<const Lanes> operands) {
  if (instruction.is(Opcode::kClamp)) {
    const Lanes raised = ComputeOp(Opcode::kMaximum, type, operands.first(2));
    return ComputeOp(Opcode::kMinimum, type, {raised, operands[2]});
  }
  if (instruction.is(Opcode::kPower) && IsFloat(type)) {
    // The graph decides, not what LLVM sees to be constant, which depends on the loop around it.
    const std::optional<long double> exponent = SplatValue(*instruction.operand(1));
    if (const auto power = exponent ? ShortPower(operands[0], *exponent) : std::nullopt)
      return *power;
  }
  if (!instruction.is(Opcode::kCompare)) return ComputeOp(instruction.opcode(), type, operands);
  const auto [direction, order] = instruction.attrs<CompareAttrs>();
  const Lanes& x = operands[0];
  const Lanes& y = operands[1];
  if (!IsFloat(type)) return CompareIntegers(direction, x, y, IsSigned(type));
  if (order != CompareType::kTotalOrder) return CompareFloats(direction, x, y);
  const Lanes x_bits = ToBits(x, type);
  return CompareInTotalOrder(direction, x_bits, ToBits(y, type), type);
}

llvm::Value* ElementEmitter::Emit(const Instruction& instruction,
                                  absl::Span<llvm::Value* const> operands) {
  const ElementType from = instruction.operand(0)->type();
  const ElementType to = instruction.type();
  const Lanes x(b_, operands[0]);
  const auto operand_as = [&](int i, ElementType type) {
    return ConvertLanes(x.With(operands[i]), instruction.operand(i)->type(), type);
  };
  const ElementType wide = from == kF64 ? kF64 : kF32;
  switch (instruction.opcode()) {
    case Opcode::kConvert:
      return operand_as(0, to).value();
    case Opcode::kBitcastConvert:
      return FromBits(x.AsInteger(), to).value();
    case Opcode::kSelect: {
      const Lanes on_true = operand_as(1, to);
      return Select(to, x, on_true, operand_as(2, to)).value();
    }
    case Opcode::kStochasticConvert: {
      const Lanes random = ToBits(x.With(operands[1]), instruction.operand(1)->type());
      return Convert(RoundStochastically(operand_as(0, wide), random).value(), wide, to);
    }
    case Opcode::kReducePrecision: {
      const auto& attrs = instruction.attrs<ReducePrecisionAttrs>();
      const Lanes reduced = FromBits(ReducePrecision(ToBits(x, from), from, attrs), from);
      return Convert(reduced.Unless(operand_as(0, wide).IsNan(), x).value(), from, to);
    }
    default:
      break;
  }
  const ElementType type = WorkingType(instruction);
  LanesVector values;
  for (int i = 0; i < instruction.operand_count(); ++i) {
    values.push_back(IsFloat(type) ? operand_as(i, type) : ToBits(x.With(operands[i]), type));
  }
  const Lanes result = Compute(instruction, type, values);
  return IsFloat(to) ? Convert(result.value(), type, to) : FromBits(result, to).value();
}

std::vector<llvm::Value*> ElementEmitter::Apply(const Computation& computation,
                                                absl::Span<llvm::Value* const> arguments) {
  const auto* vector = llvm::dyn_cast<llvm::VectorType>(arguments[0]->getType());
  std::vector<llvm::Value*> values(computation.id_limit());
  const auto operands_of = [&](const Instruction& instruction) {
    std::vector<llvm::Value*> operands;
    for (const Instruction* x : instruction.operands()) operands.push_back(values[x->id()]);
    return operands;
  };
  for (const Instruction* instruction : computation.PostOrder()) {
    llvm::Value*& value = values[instruction->id()];
    if (instruction->is(Opcode::kParameter)) {
      value = arguments[instruction->attrs<ParameterAttrs>().number];
    } else if (instruction->is(Opcode::kConstant)) {
      value = Constant(*instruction->literal(), 0);
      if (vector != nullptr) value = b_.CreateVectorSplat(vector->getElementCount(), value);
    } else if (instruction->is(Opcode::kBroadcast)) {
      value = values[instruction->operand(0)->id()];
    } else if (!instruction->is(Opcode::kTuple)) {
      value = Emit(*instruction, operands_of(*instruction));
    }
  }
  const Instruction& root = *computation.root();
  return root.is(Opcode::kTuple) ? operands_of(root) : std::vector{values[root.id()]};
}

llvm::Value* ElementEmitter::Minimum(llvm::Value* x, llvm::Value* y) {
  return FloatOp(Opcode::kMinimum, {Lanes(b_, x), Lanes(b_, y)}, target_).value();
}

llvm::Value* ElementEmitter::MultiplyAdd(ElementType type, llvm::Value* x, llvm::Value* y,
                                         llvm::Value* accumulator) {
  const Lanes lhs(b_, x), rhs(b_, y), sum(b_, accumulator);
  if (IsFloat(type)) return (target_.has_fma ? lhs.Fma(rhs, sum) : lhs * rhs + sum).value();
  if (type == kPred) return ((lhs & rhs) | sum).value();
  return FromBits(ToBits(lhs * rhs + sum, type), type).value();
}

}  // namespace hlojit
