#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// The most elements that folding computes from arrays that are already dense...
constexpr int64_t kMaxDenseElements = 4096;
// ...and from broadcasts and iotas, which cost no memory as they are.
constexpr int64_t kMaxNewElements = 64;

bool IsFoldable(const Instruction& instruction) {
  const bool is_cheap = instruction.has(kElementwise) || instruction.has(kMovesData) ||
                        instruction.is(Opcode::kBitcastConvert) || instruction.is(Opcode::kReduce);
  return is_cheap && !instruction.is(Opcode::kBroadcast) && !instruction.has(kExpanded) &&
         instruction.shape().is_array();
}

bool IsKnown(const Instruction* value) {
  if (IsComplex(value->type())) return false;
  if (value->literal() != nullptr) return true;
  return value->shape().element_count() <= kMaxNewElements &&
         (value->is(Opcode::kIota) ||
          (value->is(Opcode::kBroadcast) && value->operand(0)->literal() != nullptr));
}

// The evaluator knows only core ops, and a reducer may hold others until lowering has run.
bool IsCore(const Computation* computation) {
  return std::ranges::none_of(computation->PostOrder(), [](const Instruction* step) {
    return step->has(kExpanded) || step->is(Opcode::kCustomCall) || IsComplex(step->type()) ||
           (step->is(Opcode::kConstant) && step->literal() == nullptr);
  });
}

// Of an instruction whose operands are all known.
absl::StatusOr<Literal> ValueOf(const Instruction& instruction) {
  if (instruction.literal() != nullptr) return *instruction.literal();
  std::vector<Literal> operands;
  for (const Instruction* operand : instruction.operands()) {
    HLOJIT_ASSIGN_OR_RETURN(operands.emplace_back(), ValueOf(*operand));
  }
  return Evaluate(instruction, operands);
}

Instruction* SplatAsBroadcast(const Literal& literal, Builder& b) {
  const Shape& shape = literal.shape();
  if (shape.is_scalar() || IsComplex(shape.type()) || !literal.IsSplat()) return nullptr;
  Literal scalar{Shape(shape.type())};
  scalar.SetBits(0, literal.Bits(0));
  return b.Broadcast(b.Constant(std::move(scalar)), shape.dims());
}

}  // namespace

absl::StatusOr<Instruction*> ConstantFolder::Fold(Instruction& instruction, Builder& b) {
  if (instruction.literal() != nullptr) return SplatAsBroadcast(*instruction.literal(), b);
  if (!IsFoldable(instruction) || !std::ranges::all_of(instruction.operands(), IsKnown) ||
      IsComplex(instruction.type()) || !HasFixedBits(instruction) ||
      !std::ranges::all_of(instruction.callees(), IsCore)) {
    return nullptr;
  }
  int64_t operand_elements = 0;
  for (const Instruction* operand : instruction.operands()) {
    operand_elements += operand->shape().element_count();
  }
  const int64_t elements = instruction.shape().element_count();
  const int64_t work = instruction.is(Opcode::kReduce) ? operand_elements : elements;
  if (elements > std::max(kMaxNewElements, operand_elements) || work > kMaxDenseElements ||
      work > elements_left_) {
    return nullptr;
  }
  elements_left_ -= work;
  HLOJIT_ASSIGN_OR_RETURN(Literal value, ValueOf(instruction));
  return b.Constant(std::move(value));
}

}  // namespace hlojit
