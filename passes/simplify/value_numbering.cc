#include "hlojit/passes/simplify/value_numbering.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

namespace hlojit {
namespace {

// An instruction, with the leaders of its operands in their place.
struct Expression {
  Instruction* instruction;
  absl::InlinedVector<const Instruction*, 3> operands;
  size_t attrs_hash;

  bool operator==(const Expression& other) const {
    const Instruction& a = *instruction;
    const Instruction& b = *other.instruction;
    return a.opcode() == b.opcode() && operands == other.operands && a.shape() == b.shape() &&
           a.callees() == b.callees() && a.attrs() == b.attrs();
  }
  template <typename H>
  friend H AbslHashValue(H state, const Expression& e) {
    return H::combine(std::move(state), e.instruction->opcode(), e.instruction->type(),
                      e.instruction->dims(), e.operands, e.attrs_hash);
  }
};

size_t HashAttrs(const Instruction& instruction, std::string& scratch) {
  if (instruction.literal() != nullptr) return instruction.literal()->Hash();
  scratch.clear();
  AppendKey(instruction.attrs(), scratch);
  return absl::HashOf(scratch);
}

bool EqualsNoOther(const Instruction& instruction) {
  // What a bitcast gives depends on layouts, which shapes do not compare.
  return instruction.is(Opcode::kOptBarrier) || instruction.is(Opcode::kBitcast) ||
         (instruction.is(Opcode::kConstant) && instruction.literal() == nullptr) ||
         instruction.HasSideEffect();
}

}  // namespace

std::vector<Instruction*> FindLeaders(const Computation& computation,
                                      std::vector<Instruction*> leaders) {
  leaders.resize(computation.id_limit());
  absl::flat_hash_set<Expression> seen(computation.id_limit());
  std::string scratch;
  for (Instruction* instruction : computation.PostOrder()) {
    Instruction*& leader = leaders[instruction->id()];
    if (leader == nullptr && EqualsNoOther(*instruction)) leader = instruction;
    if (leader != nullptr) continue;
    Expression expression{instruction, {}, HashAttrs(*instruction, scratch)};
    auto& operands = expression.operands;
    for (const Instruction* x : instruction->operands()) operands.push_back(leaders[x->id()]);
    if (instruction->has(kCommutative) && operands[0]->id() > operands[1]->id()) {
      std::swap(operands[0], operands[1]);
    }
    leader = seen.insert(std::move(expression)).first->instruction;
  }
  return leaders;
}

}  // namespace hlojit
