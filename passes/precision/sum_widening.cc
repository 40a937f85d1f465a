#include "hlojit/passes/exactness.h"
#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

Instruction* WidenSum(Instruction& sum, Builder& b) {
  if (!sum.is(Opcode::kReduce) && !sum.is(Opcode::kReduceWindow)) return nullptr;
  const Computation& adder = *sum.callee();
  if (PlainBinaryOp(adder) != Opcode::kAdd) return nullptr;

  bool narrow = false;
  for (const Instruction* step : {adder.parameter(0), adder.parameter(1), adder.root()}) {
    narrow |= IsNarrowFloat(step->type());
  }
  if (!narrow) return nullptr;
  ElementType wide = ElementType::kF32;
  for (const Instruction* value : {&sum, sum.operand(0), sum.operand(1)}) {
    if (value->type() == ElementType::kF64) wide = ElementType::kF64;
  }
  Instruction* total =
      b.Op(sum.opcode(), {b.Convert(sum.operand(0), wide), b.Convert(sum.operand(1), wide)},
           sum.attrs(), {b.Reducer(Opcode::kAdd, wide)});
  return b.Convert(total, sum.type());
}

}  // namespace

absl::StatusOr<bool> WidenSums(Module& module) { return RewriteOnce(module, {WidenSum}); }

}  // namespace hlojit
