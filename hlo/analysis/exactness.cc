#include "hlojit/hlo/analysis/exactness.h"

#include <algorithm>

namespace hlojit {
namespace {

bool IsInexactType(ElementType type) { return IsFloat(ComponentType(type)); }

// The bits of magnitude that an integer type, or pred, has.
int ValueBits(ElementType type) { return BitWidth(type) - (IsSigned(type) ? 1 : 0); }

}  // namespace

bool Rounds(const Computation& reducer) {
  return std::ranges::any_of(reducer.PostOrder(), [](const Instruction* step) {
    const bool selects = step->is(Opcode::kParameter) || step->is(Opcode::kConstant) ||
                         step->is(Opcode::kSelect) || step->is(Opcode::kMaximum) ||
                         step->is(Opcode::kMinimum) || step->is(Opcode::kConvert) ||
                         step->is(Opcode::kAbs) || step->is(Opcode::kGetTupleElement);
    return !step->callees().empty() || (!selects && IsInexactType(step->type()));
  });
}

bool HasFixedBits(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kReduce:
    case Opcode::kReduceWindow:
      return !Rounds(*instruction.callee());
    case Opcode::kDot:
    case Opcode::kConvolution:
    case Opcode::kFft:
    case Opcode::kCholesky:
    case Opcode::kTriangularSolve:
      return !IsInexactType(instruction.type());
    case Opcode::kCustomCall:
      return false;
    default:
      return !instruction.has(kTranscendental) || !IsInexactType(instruction.type());
  }
}

bool HoldsExactly(ElementType from, ElementType to) {
  if (from == to) return true;
  if (IsComplex(from) || IsComplex(to)) return false;
  if (!IsFloat(to)) {
    return !IsFloat(from) && (IsSigned(to) || !IsSigned(from)) && ValueBits(from) <= ValueBits(to);
  }
  // Of the narrower formats, each lacks a range or a special value that another has.
  const bool has_every_special = BitWidth(to) >= 16;
  if (!has_every_special) return false;
  if (!IsFloat(from)) return ValueBits(from) <= FormatOf(to).mantissa_bits + 1;
  return FormatOf(from).mantissa_bits <= FormatOf(to).mantissa_bits &&
         FormatOf(from).exponent_bits <= FormatOf(to).exponent_bits;
}

}  // namespace hlojit
