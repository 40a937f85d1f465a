// The CPU moves and converts every float type, but does no arithmetic below f32.
#include <algorithm>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/precision/precision.h"

namespace hlojit {
namespace {

// The computation of a sort or a scatter is normalized like any other.
bool CanStayNarrow(const Instruction& instruction) {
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

class CpuSupport : public FloatSupport {
 public:
  explicit CpuSupport(ElementType low) : low_(low) {}

  // Packing for a product widens 16-bit operands as it goes, which halves what it reads.
  bool MayOperandBeLow(const Instruction& instruction, int) const override {
    return IsProduct(instruction) ? BitWidth(low_) == 16 : MayResultBeLow(instruction);
  }

  bool MayResultBeLow(const Instruction& instruction) const override {
    return CanStayNarrow(instruction);
  }

  bool MayMix(const Instruction& instruction) const override { return IsProduct(instruction); }

 private:
  ElementType low_;
};

absl::StatusOr<bool> NormalizeForCpu(Module& module, ElementType low) {
  return NormalizeFloats(module, low, CpuSupport(low));
}

}  // namespace

bool IsNormalForCpu(const Instruction& instruction) {
  const ElementType result = instruction.type();
  if (IsProduct(instruction)) {
    const auto widens = [&](const Instruction* x) {
      return !IsFloat(x->type()) || !IsFloat(result) || HoldsExactly(x->type(), result);
    };
    return !IsNarrowFloat(result) && std::ranges::all_of(instruction.operands(), widens);
  }
  if (IsLeftAlone(instruction)) return true;
  const auto is_narrow = [](const Instruction* x) { return IsNarrowFloat(x->type()); };
  const bool has_narrow =
      is_narrow(&instruction) || std::ranges::any_of(instruction.operands(), is_narrow);
  return !MixesFloatTypes(instruction) && (!has_narrow || CanStayNarrow(instruction));
}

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
