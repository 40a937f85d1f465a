#include "hlojit/passes/check_rewrite.h"

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"

namespace hlojit {
namespace {

// The parameters, then the graph depth first from the root, then whatever is left.
std::vector<const Instruction*> StructuralOrder(const Computation& computation) {
  std::vector<Instruction*> starts(computation.parameters().begin(),
                                   computation.parameters().end());
  starts.push_back(computation.root());
  for (Instruction* instruction : computation.PostOrder()) starts.push_back(instruction);
  std::vector<const Instruction*> order;
  std::vector<bool> placed(computation.id_limit());
  std::vector<const Instruction*> stack(starts.rbegin(), starts.rend());
  while (!stack.empty()) {
    const Instruction* top = stack.back();
    const size_t depth = stack.size();
    for (int i = top->operand_count(); i-- > 0;) {
      if (!placed[top->operand(i)->id()]) stack.push_back(top->operand(i));
    }
    if (stack.size() > depth) continue;
    stack.pop_back();
    if (!placed[top->id()]) order.push_back(top);
    placed[top->id()] = true;
  }
  return order;
}

// Copies computations so that nothing but their structure decides how they print.
class Canonicalizer {
 public:
  std::string Print(const Module& module) {
    copy_.set_entry(Copy(*module.entry()));
    for (const Computation* unused : module.PostOrder()) Copy(*unused);
    return ToString(copy_, {.annotations = false, .canonical_names = true});
  }

 private:
  Computation* Copy(const Computation& original) {
    if (const auto found = copies_.find(&original); found != copies_.end()) return found->second;
    Computation* copy = copy_.AddComputation("computation");
    std::vector<Instruction*> clones(original.id_limit());
    for (const Instruction* instruction : StructuralOrder(original)) {
      std::vector<Instruction*> operands;
      for (const Instruction* operand : instruction->operands()) {
        operands.push_back(clones[operand->id()]);
      }
      Instruction* clone = clones[instruction->id()] = copy->AddClone(*instruction, operands);
      for (int i = 0; i < clone->callees().size(); ++i) {
        clone->set_callee(i, Copy(*clone->callee(i)));
      }
    }
    copy->set_root(clones[original.root()->id()]);
    return copies_[&original] = copy;
  }

  Module copy_;
  absl::flat_hash_map<const Computation*, Computation*> copies_;
};

}  // namespace

absl::Status CheckRewrite(const Pass& pass, absl::string_view before, absl::string_view after,
                          absl::string_view options, const Tolerance& tolerance) {
  HLOJIT_ASSIGN_OR_RETURN(Module module, ParseModule(std::string(before), "<before>"));
  HLOJIT_ASSIGN_OR_RETURN(const Module expected, ParseModule(std::string(after), "<after>"));
  const std::string wanted = Canonicalizer().Print(expected);
  const std::string request = absl::StrCat(pass.name, options.empty() ? "" : ":", options);

  std::string previous = Canonicalizer().Print(module);
  PipelineOptions pipeline{.extra_passes = {pass}};
  pipeline.after_pass = [&](absl::string_view, const Module& result, bool changed, double) {
    const std::string found = Canonicalizer().Print(result);
    if (found != wanted) {
      const absl::string_view run = previous == wanted ? "the pass changes\n" : "expected\n";
      return absl::FailedPreconditionError(absl::StrCat(run, wanted, "and the result is\n", found));
    }
    if (changed && found == previous) {
      return absl::FailedPreconditionError("the pass changed nothing, but returned true");
    }
    previous = found;
    return absl::OkStatus();
  };
  HLOJIT_ASSIGN_OR_RETURN(pipeline, WithChecking(module, pipeline, {.tolerance = tolerance}));
  return RunPasses(module, {request, request}, pipeline);
}

}  // namespace hlojit
