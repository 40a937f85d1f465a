#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/passes/fusion/finer_dims.h"
#include "hlojit/passes/fusion/fusion.h"
#include "hlojit/passes/fusion/fusion_plan.h"

namespace hlojit {
namespace {

// Copies the members into a computation of their own, and returns the fusion that calls it. The
// arrays that it updates in place are its first operands.
Instruction* Outline(PlannedFusion& planned, absl::Span<const absl::string_view> why_stored) {
  std::ranges::sort(planned.members, {}, &Instruction::id);
  planned.members.erase(std::ranges::unique(planned.members).begin(), planned.members.end());
  std::ranges::sort(planned.outputs, {}, &Instruction::id);
  const Instruction& last = *planned.outputs.back();

  Builder outer(last);
  Builder inner = outer.NewComputation("fused");
  std::vector<Instruction*> arguments;
  const auto pass_in = [&](Instruction* argument) {
    arguments.push_back(argument);
    return inner.Parameter(argument->shape());
  };
  const int targets = InPlaceOperands(last);
  for (Instruction* target : last.operands().first(targets)) pass_in(target);

  absl::flat_hash_map<const Instruction*, Instruction*> copies;
  std::vector<Instruction*> operands;
  for (const Instruction* member : planned.members) {
    operands.clear();
    for (int i = 0; i < member->operand_count(); ++i) {
      if (member == &last && i < targets) {
        operands.push_back(inner.computation().parameter(i));
        continue;
      }
      Instruction*& copy = copies[member->operand(i)];
      if (copy == nullptr) copy = pass_in(member->operand(i));
      operands.push_back(copy);
    }
    copies[member] = inner.computation().AddClone(*member, operands);
  }
  std::vector<Instruction*> roots;
  FusionAttrs attrs;
  for (const Instruction* output : planned.outputs) {
    roots.push_back(copies[output]);
    attrs.why_stored.push_back(why_stored[output->id()]);
  }
  Computation* fused = inner.Finish(roots.size() == 1 ? roots[0] : inner.Tuple(roots));
  if (const DimVector dims = FinerDims(*fused); dims != ResultDims(*fused->root())) {
    for (Instruction*& root : roots) {
      const std::string& name = root->name();
      root = Builder(*root).Reshape(root, dims);
      root->set_name(name);
    }
    inner.Finish(roots.size() == 1 ? roots[0] : inner.Tuple(roots))->RemoveDeadInstructions();
  }
  Instruction* fusion = outer.OpWithShape(Opcode::kFusion, fused->root()->shape(), arguments,
                                          std::move(attrs), {fused});
  fusion->set_name(last.name());
  return fusion;
}

void FuseComputation(Computation& computation) {
  computation.RemoveDeadInstructions();  // From here on, ids are in post order.
  // A fusion with several results can bring a late value's operands ahead of an early one's users.
  std::vector<Instruction*> effects = computation.PostOrder();
  std::erase_if(effects, [](const Instruction* op) { return !op->HasSideEffect(); });
  auto [plan, why_stored] = PlanFusions(computation);
  std::vector<Instruction*> fusions;
  for (PlannedFusion& planned : plan) fusions.push_back(Outline(planned, why_stored));
  for (size_t f = 0; f < plan.size(); ++f) {
    const std::vector<Instruction*>& outputs = plan[f].outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      Builder b(*outputs[i]);
      Instruction* result = outputs.size() == 1 ? fusions[f] : b.GetTupleElement(fusions[f], i);
      if (result->shape().is_array()) result = b.Reshape(result, outputs[i]->dims());
      outputs[i]->ReplaceUsesWith(result);
    }
  }
  computation.RemoveDeadInstructions(effects);
}

}  // namespace

absl::StatusOr<bool> Fuse(Module& module) {
  std::vector<Computation*> programs = {module.entry()};
  for (size_t i = 0; i < programs.size(); ++i) {
    for (Instruction* op : programs[i]->PostOrder()) {
      if (!op->is(Opcode::kWhile) && !op->is(Opcode::kConditional)) continue;
      // A branch may also serve as a reducer, which has to stay as it is.
      for (int c = 0; c < std::ssize(op->callees()); ++c) {
        op->set_callee(c, programs.emplace_back(module.AddClone(*op->callee(c))));
      }
    }
    FuseComputation(*programs[i]);
  }
  module.RemoveDeadComputations();
  return true;
}

}  // namespace hlojit
