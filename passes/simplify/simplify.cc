#include "hlojit/passes/simplify/simplify.h"

#include <algorithm>

#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

bool IsEmpty(const Instruction* value) { return value->shape().element_count() == 0; }

}  // namespace

bool CanSimplify(const Module& module) {
  for (const Computation* computation : module.PostOrder()) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& instruction = *computation->instruction(id);
      const bool is_product = instruction.is(Opcode::kDot) || instruction.is(Opcode::kConvolution);
      if (instruction.shape().has_dynamic_dims()) return false;
      if (!is_product && MixesFloatTypes(instruction)) return false;
    }
  }
  return true;
}

absl::StatusOr<bool> Simplify(Module& module) {
  if (!CanSimplify(module)) return false;
  ConstantFolder folder;
  const auto rule = [&](Instruction& instruction, Builder& b) -> absl::StatusOr<Instruction*> {
    if (IsEmpty(&instruction) || std::ranges::any_of(instruction.operands(), IsEmpty)) {
      return nullptr;
    }
    // Folding comes last, so that it finds the work already moved from broadcasts to their scalars.
    for (const auto family : {SimplifyAlgebra, SimplifyViews, SimplifySlicing, SimplifyCompound}) {
      if (Instruction* simpler = family(instruction, b)) return simpler;
    }
    return folder.Fold(instruction, b);
  };
  return RewriteToFixedPoint(module, {SkipTuple, rule});
}

absl::StatusOr<bool> RemoveDeadCode(Module& module) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    changed |= computation->RemoveDeadInstructions();
  }
  return module.RemoveDeadComputations() || changed;
}

}  // namespace hlojit
