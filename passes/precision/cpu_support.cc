// The CPU moves and converts every float type, but does no arithmetic below f32.
#include "hlojit/hlo/status.h"
#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

bool IsProduct(const Instruction& instruction) {
  return instruction.is(Opcode::kDot) || instruction.is(Opcode::kConvolution);
}

class CpuSupport : public FloatSupport {
 public:
  explicit CpuSupport(ElementType low) : low_(low) {}

  // Packing for a product widens 16-bit operands as it goes, which halves what it reads.
  bool MayOperandBeLow(const Instruction& instruction, int) const override {
    return IsProduct(instruction) ? BitWidth(low_) == 16 : MayResultBeLow(instruction);
  }

  // The computation of a sort or a scatter is normalized like any other.
  bool MayResultBeLow(const Instruction& instruction) const override {
    switch (instruction.opcode()) {
      case Opcode::kIota:
      case Opcode::kReducePrecision:
      case Opcode::kScatter:
      case Opcode::kSelect:
      case Opcode::kSort:
      case Opcode::kStochasticConvert:
      case Opcode::kTopK:
        return true;
      case Opcode::kCompare:  // A total order tells NaNs apart, and widening may change them.
        return instruction.attrs<CompareAttrs>().type == CompareType::kTotalOrder;
      default:
        return instruction.has(kMovesData);
    }
  }

  bool MayMix(const Instruction& instruction) const override { return IsProduct(instruction); }

 private:
  ElementType low_;
};

// Between a float's bits and an integer in the same total order; it is its own inverse.
Instruction* FlipIfNegative(Instruction* bits, Builder& b) {
  if (!IsSigned(bits->type())) return bits;
  const Shape& shape = bits->shape();
  Instruction* sign = b.ShiftRightArithmetic(bits, b.Splat(shape, BitWidth(shape.type()) - 1));
  return b.Xor(bits, b.ShiftRightLogical(sign, b.Splat(shape, 1)));
}

// A total order tells NaNs apart by their bits, which a conversion to f32 need not keep.
Instruction* OrderByBits(Instruction& op, Builder& b, ElementType low) {
  const bool is_total_compare =
      op.is(Opcode::kCompare) && op.attrs<CompareAttrs>().type == CompareType::kTotalOrder;
  if (!is_total_compare && !op.is(Opcode::kTopK)) return nullptr;
  if (op.operand(0)->type() != low || MixesFloatTypes(op)) return nullptr;
  const auto key = [&](Instruction* x) {
    const auto integer = FormatOf(low).has_sign ? SignedType : UnsignedType;
    return FlipIfNegative(b.BitcastConvert(x, integer(BitWidth(low))), b);
  };
  Instruction* first = key(op.operand(0));
  if (is_total_compare) {
    return b.Compare(op.attrs<CompareAttrs>().direction, first, key(op.operand(1)));
  }
  Instruction* top = b.Op(Opcode::kTopK, {first}, op.attrs());
  Instruction* values = b.BitcastConvert(FlipIfNegative(b.GetTupleElement(top, 0), b), low);
  return b.Tuple({values, b.GetTupleElement(top, 1)});
}

absl::StatusOr<bool> NormalizeForCpu(Module& module, ElementType low) {
  const auto order = [low](Instruction& op, Builder& b) { return OrderByBits(op, b, low); };
  HLOJIT_ASSIGN_OR_RETURN(const bool ordered, RewriteOnce(module, {order}));
  HLOJIT_ASSIGN_OR_RETURN(const bool normalized, NormalizeFloats(module, low, CpuSupport(low)));
  return ordered || normalized;
}

}  // namespace

absl::StatusOr<bool> NormalizeBf16(Module& module) {
  return NormalizeForCpu(module, ElementType::kBF16);
}

absl::StatusOr<bool> NormalizeF16(Module& module) {
  return NormalizeForCpu(module, ElementType::kF16);
}

absl::StatusOr<bool> NormalizeF8(Module& module) {
  bool changed = false;
  for (const ElementType low : FloatTypesIn(module)) {
    if (BitWidth(low) > 8) continue;
    HLOJIT_ASSIGN_OR_RETURN(const bool normalized, NormalizeForCpu(module, low));
    changed |= normalized;
  }
  return changed;
}

}  // namespace hlojit
