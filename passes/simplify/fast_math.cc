#include "hlojit/hlo/match.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

// A rounding to 8 bits or fewer stays: it is there to quantize.
Instruction* SkipRounding(Instruction& widen, Builder&) {
  Instruction* x = nullptr;
  if (!Match(widen, m::Convert(m::Convert(m::Any(&x))))) return nullptr;
  const ElementType narrow = widen.operand(0)->type();
  const bool is_round_trip = x->type() == widen.type() && IsFloat(x->type()) &&
                             BitWidth(x->type()) > 16 && IsFloat(narrow) && BitWidth(narrow) == 16;
  return is_round_trip ? x : nullptr;
}

// One division then serves many elements, or is folded away.
Instruction* MultiplyByReciprocal(Instruction& divide, Builder& b) {
  if (!Match(divide, m::Divide(m::Any(), m::AnyOf(m::Broadcast(), m::Constant()))) ||
      !IsFloat(divide.type()) || IsNarrowFloat(divide.type()) ||
      Match(*divide.operand(0), m::Splat(1))) {
    return nullptr;
  }
  Instruction* divisor = divide.operand(1);
  const BroadcastView view =
      AsBroadcast(*divisor).value_or(BroadcastView{divisor, Sequence(divisor->shape().rank())});
  Instruction* reciprocal = b.Divide(b.Splat(view.source->shape(), 1), view.source);
  return b.Multiply(divide.operand(0), b.Broadcast(reciprocal, divide.dims(), view.mapping));
}

}  // namespace

absl::StatusOr<bool> ApplyFastMath(Module& module) {
  if (!CanSimplify(module)) return false;
  return RewriteOnce(module, {SkipRounding, MultiplyByReciprocal});
}

}  // namespace hlojit
