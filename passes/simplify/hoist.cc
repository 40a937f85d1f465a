#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/match.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

// Hoisted code runs even if the body never does, so it must be sure to finish and not to fail.
bool CanRunEarly(Instruction& instruction) {
  return !Match(instruction, m::AnyOf(m::Parameter(), m::While(), m::Conditional(), m::Call(),
                                      m::Fusion(), m::CustomCall(), m::OptBarrier())) &&
         !instruction.has(kCollective);
}

// Index arithmetic, which its users do as they read.
bool IsView(Instruction& instruction) {
  return Match(instruction,
               m::AnyOf(m::Constant(), m::Iota(), m::Broadcast(), m::Reshape(), m::Transpose(),
                        m::Slice(), m::Reverse(), m::BitcastConvert()));
}

// Whether computing it again is cheaper than reading more memory.
bool IsCheap(Instruction& instruction) {
  return instruction.has(kMovesData) ||
         (instruction.has(kElementwise) && !instruction.has(kTranscendental) &&
          !Match(instruction, m::AnyOf(m::Divide(), m::Remainder(), m::Sqrt())));
}

// By id: whether the instruction is the same on every trip, and worth keeping in memory.
std::vector<bool> FindWorthHoisting(const WhileView& loop) {
  std::vector<bool> invariant(loop.body().id_limit());
  std::vector<bool> worth(invariant.size());
  // What reading an invariant costs in bytes of memory, with the choices made so far.
  std::vector<int64_t> bytes_read(invariant.size());
  for (Instruction* value : loop.body().PostOrder()) {
    const int id = value->id();
    const auto is_invariant = [&](const Instruction* x) -> bool { return invariant[x->id()]; };
    const std::optional<int> slot = WhileView::SlotReadBy(*value);
    invariant[id] =
        slot ? loop.IsInvariant(*slot)
             : CanRunEarly(*value) && std::ranges::all_of(value->operands(), is_invariant);
    if (!invariant[id]) continue;
    const int64_t size = value->shape().byte_size();
    int64_t sources = 0;
    for (const Instruction* x : value->operands()) sources += bytes_read[x->id()];
    worth[id] = !slot && value->shape().is_array() && !IsView(*value) &&
                (size <= std::max(sources, kRewriteLimits.small_hoisted_bytes) || !IsCheap(*value));
    const bool is_stored = slot || worth[id] || value->is(Opcode::kConstant);
    bytes_read[id] = is_stored ? size : std::min(size, sources);
  }
  return worth;
}

// The values worth hoisting that the rest of the body reads.
std::vector<Instruction*> FindHoisted(const WhileView& loop) {
  const std::vector<bool> worth = FindWorthHoisting(loop);
  std::vector<bool> read(worth.size());
  read[loop.body().root()->id()] = true;
  std::vector<Instruction*> hoisted;
  const std::vector<Instruction*> order = loop.body().PostOrder();
  for (auto value = order.rbegin(); value != order.rend(); ++value) {
    if (!read[(*value)->id()]) continue;
    if (worth[(*value)->id()]) {
      hoisted.push_back(*value);
    } else {
      for (const Instruction* operand : (*value)->operands()) read[operand->id()] = true;
    }
  }
  std::ranges::reverse(hoisted);
  return hoisted;
}

// Each hoisted value gets a new slot after the old ones.
Instruction* Hoist(Instruction& instruction, Builder& b) {
  const std::optional<WhileView> loop = WhileView::Of(instruction);
  if (!loop) return nullptr;
  const std::vector<Instruction*> hoisted = FindHoisted(*loop);
  if (hoisted.empty()) return nullptr;
  const auto with_hoisted = [&](InstructionSpan slots, InstructionSpan values) {
    std::vector<Instruction*> all(slots.begin(), slots.end());
    all.insert(all.end(), values.begin(), values.end());
    return all;
  };
  Instruction* initial = b.Tuple(
      with_hoisted(loop->initial(), LoopCopier(loop->body(), loop->initial(), b).Copy(hoisted)));

  Builder test = b.NewComputation(loop->condition().name());
  LoopCopier test_copier(loop->condition(),
                         lowering::Elements(test, test.Parameter(initial->shape(), "state")), test);
  test.Finish(test_copier.Copy({loop->condition().root()})[0])->RemoveDeadInstructions();

  Builder body = b.NewComputation(loop->body().name());
  const std::vector<Instruction*> slots =
      lowering::Elements(body, body.Parameter(initial->shape(), "state"));
  LoopCopier body_copier(loop->body(), slots, body);
  for (size_t i = 0; i < hoisted.size(); ++i) {
    body_copier.Substitute(*hoisted[i], slots[loop->slot_count() + i]);
  }
  body.Finish(body.Tuple(body_copier.Copy(with_hoisted(loop->next(), hoisted))))
      ->RemoveDeadInstructions();

  std::vector<Instruction*> results =
      lowering::Elements(b, b.While(&test.computation(), &body.computation(), initial));
  results.resize(loop->slot_count());
  return b.Tuple(results);
}

}  // namespace

absl::StatusOr<bool> HoistLoopInvariants(Module& module) {
  if (!CanSimplify(module)) return false;
  return RewriteOnce(module, {SkipTuple, Hoist});
}

}  // namespace hlojit
