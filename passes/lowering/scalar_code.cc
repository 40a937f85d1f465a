#include "hlojit/passes/lowering/scalar_code.h"

namespace hlojit {

using enum Opcode;

bool IsScalarCode(const Computation& computation) {
  for (int id = 0; id < computation.id_limit(); ++id) {
    const Instruction& op = *computation.instruction(id);
    if (op.is(kTuple) && &op == computation.root()) continue;
    const bool is_elementwise = op.has(kElementwise) || op.is(kParameter) || op.is(kConstant) ||
                                (op.is(kBitcastConvert) && op.operand(0)->shape().is_scalar());
    if (!is_elementwise || !op.shape().is_scalar()) return false;
  }
  return true;
}

std::vector<Instruction*> MapEachStep(Builder& b, const Computation& code, InstructionSpan arrays) {
  const DimVector& dims = arrays[0]->dims();
  std::vector<Instruction*> copies(code.id_limit());
  for (const Instruction* op : code.PostOrder()) {
    std::vector<Instruction*> operands;
    for (const Instruction* operand : op->operands()) operands.push_back(copies[operand->id()]);
    Instruction*& copy = copies[op->id()];
    if (op->is(kParameter)) {
      copy = b.Convert(arrays[op->attrs<ParameterAttrs>().number], op->type());
    } else if (op->is(kConstant)) {
      copy = b.Broadcast(b.computation().AddClone(*op, {}), dims);
    } else if (op->is(kTuple)) {
      copy = b.Tuple(operands);
    } else {
      copy = b.OpWithShape(op->opcode(), op->shape().WithDims(dims), operands, op->attrs());
    }
  }
  return copies;
}

}  // namespace hlojit
