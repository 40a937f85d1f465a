#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/simplify/value_numbering.h"

namespace hlojit {
namespace {

void AppendBytes(std::string& key, const auto&... values) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the bytes of a pointer are meant.
  (key.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

void AppendShape(std::string& key, const Shape& shape) {
  AppendBytes(key, shape.type(), shape.rank(), shape.layout().size(), shape.elements().size());
  for (const int64_t size : shape.dims()) AppendBytes(key, size);
  for (const int64_t d : shape.layout()) AppendBytes(key, d);
  for (const Shape& element : shape.elements()) AppendShape(key, element);
}

// The same for two computations only if they list the same instructions in the same order.
std::string StructureKey(const Computation& computation) {
  std::string key;
  AppendBytes(key, computation.root()->id());
  for (int id = 0; id < computation.id_limit(); ++id) {
    const Instruction& step = *computation.instruction(id);
    const bool is_elided = step.is(Opcode::kConstant) && step.literal() == nullptr;
    AppendBytes(key, step.opcode(), step.operand_count(), step.callees().size(),
                is_elided ? &step : nullptr);
    for (const Instruction* operand : step.operands()) AppendBytes(key, operand->id());
    for (const Computation* callee : step.callees()) AppendBytes(key, callee);
    AppendShape(key, step.shape());
    AppendKey(step.attrs(), key);
  }
  return key;
}

absl::StatusOr<bool> MergeInstructions(Computation& computation) {
  const std::vector<Instruction*> leaders = FindLeaders(computation, {});
  const auto follow_leader = [&](Instruction& instruction, Builder&) {
    Instruction* leader = leaders[instruction.id()];
    return leader != &instruction ? leader : nullptr;
  };
  return RewriteOnce(computation, {follow_leader});
}

}  // namespace

absl::StatusOr<bool> MergeDuplicates(Module& module) {
  if (!CanSimplify(module)) return false;
  bool changed = false;
  absl::flat_hash_map<std::string, Computation*> by_structure;
  absl::flat_hash_map<const Computation*, Computation*> leaders;
  for (Computation* computation : CalleesFirst({module.entry()})) {
    for (Instruction* caller : computation->PostOrder()) {
      for (int i = 0; i < caller->callees().size(); ++i) {
        Computation* leader = leaders[caller->callee(i)];
        changed |= leader != caller->callee(i);
        caller->set_callee(i, leader);
      }
    }
    HLOJIT_ASSIGN_OR_RETURN(const bool merged, MergeInstructions(*computation));
    changed |= merged;
    if (computation == module.entry()) continue;
    leaders[computation] =
        by_structure.try_emplace(StructureKey(*computation), computation).first->second;
  }
  if (changed) module.RemoveDeadComputations();
  return changed;
}

}  // namespace hlojit
