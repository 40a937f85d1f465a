#include "hlojit/hlo/match.h"

namespace hlojit {

std::optional<long double> SplatValue(const Instruction& instruction) {
  const Instruction& source =
      instruction.is(Opcode::kBroadcast) ? *instruction.operand(0) : instruction;
  const Literal* literal = source.literal();
  if (literal == nullptr || !literal->shape().is_scalar() || IsComplex(source.type())) {
    return std::nullopt;
  }
  // A broadcast to another float type rounds.
  if (source.type() != instruction.type()) return std::nullopt;
  return literal->Number(0);
}

}  // namespace hlojit
