#include "hlojit/passes/rewriter.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/match.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// Rules that converge stay far below this many rewrites, even if one op expands into thousands.
constexpr int64_t kBaseBudget = 200'000;
constexpr int64_t kBudgetPerInstruction = 100;

class Rewriter {
 public:
  Rewriter(Computation& computation, absl::Span<const Rule> rules)
      : computation_(computation),
        rules_(rules),
        budget_(kBaseBudget + kBudgetPerInstruction * computation.id_limit()) {}

  // With `revisit`, what a rule builds is settled before the walk moves on to its users, so rules
  // that look only towards the operands need one sweep however long the chain.
  absl::StatusOr<bool> Sweep(bool revisit) {
    std::vector<Instruction*> pending = computation_.PostOrder();
    const size_t size_before = pending.size();
    std::reverse(pending.begin(), pending.end());
    bool changed = false;
    while (!pending.empty()) {
      Instruction* instruction = pending.back();
      pending.pop_back();
      const int first_new = computation_.id_limit();
      const absl::StatusOr<Instruction*> result = Offer(*instruction);
      if (!result.ok()) return instruction->Locate(result.status());
      if (*result == nullptr) continue;
      changed = true;
      if (*result != instruction) Replace(*instruction, **result, first_new);
      if (!revisit) continue;
      if (*result == instruction) pending.push_back(instruction);
      for (int id = computation_.id_limit(); id-- > first_new;) {
        pending.push_back(computation_.instruction(id));
      }
    }
    if (changed || computation_.id_limit() != size_before) computation_.RemoveDeadInstructions();
    return changed;
  }

 private:
  absl::StatusOr<Instruction*> Offer(Instruction& instruction) {
    Builder builder = Builder::Beside(instruction);
    for (const Rule& rule : rules_) {
      HLOJIT_ASSIGN_OR_RETURN(Instruction * result, rule(instruction, builder));
      if (result == nullptr) continue;
      if (--budget_ < 0) return absl::InternalError("the rules never stop rewriting this");
      if (result->shape() == instruction.shape()) return result;
      return absl::InternalError(absl::StrCat("a rule replaced this ",
                                              instruction.shape().ToString(), " with ",
                                              result->shape().ToString()));
    }
    return nullptr;
  }

  static void Replace(Instruction& old, Instruction& replacement, int first_new) {
    if (replacement.id() >= first_new && replacement.name().empty()) {
      replacement.set_name(old.name());
    }
    // Whatever the rule built on top of `old` goes on using it.
    const std::vector<Use> uses(old.uses().begin(), old.uses().end());
    for (const Use& use : uses) {
      if (use.user->id() >= first_new) continue;
      // A bitcast reads its operand's layout as well as its value.
      const bool needs_layout =
          use.user->is(Opcode::kBitcast) && replacement.shape().layout() != old.shape().layout();
      use.user->set_operand(
          use.index, needs_layout
                         ? Builder(old).OpWithShape(Opcode::kCopy, old.shape(), {&replacement})
                         : &replacement);
    }
    if (old.parent().root() == &old) old.parent().set_root(&replacement);
    if (old.uses().empty() && !old.is(Opcode::kParameter)) old.Discard(first_new);
  }

  Computation& computation_;
  absl::Span<const Rule> rules_;
  int64_t budget_;
};

}  // namespace

Instruction* SkipTuple(Instruction& instruction, Builder&) {
  if (!Match(instruction, m::GetTupleElement(m::Tuple()))) return nullptr;
  return instruction.operand(0)->operand(instruction.attrs<TupleIndexAttrs>().index);
}

absl::StatusOr<bool> RewriteOnce(Computation& computation, absl::Span<const Rule> rules) {
  return Rewriter(computation, rules).Sweep(/*revisit=*/false);
}

absl::StatusOr<bool> RewriteToFixedPoint(Computation& computation, absl::Span<const Rule> rules) {
  Rewriter rewriter(computation, rules);
  for (bool changed = false;; changed = true) {
    HLOJIT_ASSIGN_OR_RETURN(const bool again, rewriter.Sweep(/*revisit=*/true));
    if (!again) return changed;
  }
}

absl::StatusOr<bool> RewriteOnce(Module& module, absl::Span<const Rule> rules) {
  bool changed = false;
  for (Computation* computation : CalleesFirst({module.entry()})) {
    HLOJIT_ASSIGN_OR_RETURN(const bool rewritten, RewriteOnce(*computation, rules));
    changed |= rewritten;
  }
  if (changed) module.RemoveDeadComputations();
  return changed;
}

absl::StatusOr<bool> RewriteToFixedPoint(Module& module, absl::Span<const Rule> rules) {
  absl::flat_hash_set<const Computation*> settled;
  bool changed = false;
  // A rule may have built computations of its own.
  for (bool again = true; again; changed |= again) {
    again = false;
    for (Computation* computation : CalleesFirst({module.entry()})) {
      if (!settled.insert(computation).second) continue;
      HLOJIT_ASSIGN_OR_RETURN(const bool rewritten, RewriteToFixedPoint(*computation, rules));
      again |= rewritten;
    }
  }
  if (changed) module.RemoveDeadComputations();
  return changed;
}

}  // namespace hlojit
