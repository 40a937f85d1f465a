#include "hlojit/passes/simplify/simplify.h"

#include <algorithm>
#include <utility>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// Many slices that each sink through a long chain of concatenations would take quadratic time.
constexpr int64_t kBaseRewrites = 10'000;
constexpr int64_t kRewritesPerInstruction = 10;

bool IsEmpty(const Instruction* value) { return value->shape().element_count() == 0; }

absl::StatusOr<Instruction*> SimplifyOne(Instruction& instruction, Builder& b,
                                         ConstantFolder& folder) {
  if (IsEmpty(&instruction) || std::ranges::any_of(instruction.operands(), IsEmpty)) return nullptr;
  for (const auto family :
       {SimplifyAlgebra, SimplifyViews, SimplifySlicing, SimplifyIndexing, SimplifyCompound}) {
    if (Instruction* simpler = family(instruction, b)) return simpler;
  }
  // Last, so that the work has already moved from broadcasts to their scalars.
  return folder.Fold(instruction, b);
}

absl::StatusOr<bool> ApplyRules(Module& module, ConstantFolder& folder) {
  const Computation* current = nullptr;
  int64_t rewrites_left = 0;
  const auto rule = [&](Instruction& instruction, Builder& b) -> absl::StatusOr<Instruction*> {
    if (std::exchange(current, &b.computation()) != &b.computation()) {
      rewrites_left = kBaseRewrites + kRewritesPerInstruction * current->id_limit();
    }
    if (rewrites_left == 0) return nullptr;
    HLOJIT_ASSIGN_OR_RETURN(Instruction * simpler, SimplifyOne(instruction, b, folder));
    if (simpler != nullptr) --rewrites_left;
    return simpler;
  };
  return RewriteToFixedPoint(module, {SkipTuple, rule});
}

}  // namespace

bool CanSimplify(const Module& module) {
  for (const Computation* computation : module.PostOrder()) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& instruction = *computation->instruction(id);
      if (instruction.shape().has_dynamic_dims()) return false;
      if (!IsProduct(instruction) && MixesFloatTypes(instruction)) return false;
    }
  }
  return true;
}

absl::StatusOr<bool> Simplify(Module& module) {
  if (!CanSimplify(module)) return false;
  ConstantFolder folder;
  HLOJIT_ASSIGN_OR_RETURN(const bool simplified, ApplyRules(module, folder));
  HLOJIT_ASSIGN_OR_RETURN(const bool added, AddSparseTermsInPlace(module));
  if (added) HLOJIT_RETURN_IF_ERROR(ApplyRules(module, folder).status());
  return simplified || added;
}

absl::StatusOr<bool> RemoveDeadCode(Module& module) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    changed |= computation->RemoveDeadInstructions();
  }
  return module.RemoveDeadComputations() || changed;
}

}  // namespace hlojit
