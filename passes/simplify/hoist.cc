#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/match.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

// A smaller matrix does not fill a vector either way.
constexpr int64_t kMinTransposedSide = 16;

// A barrier is there to keep work in its place, and all devices have to exchange data in step.
bool IsPinned(const Instruction& instruction) {
  return instruction.is(Opcode::kParameter) || instruction.is(Opcode::kOptBarrier) ||
         instruction.has(kCollective);
}

bool MayFailOrHang(Instruction* instruction) {
  return Match(*instruction,
               m::AnyOf(m::While(), m::Conditional(), m::Call(), m::Fusion(), m::CustomCall()));
}

// Index arithmetic, which its users do as they read. A product wants its operand in that order.
bool IsView(Instruction& instruction) {
  const auto is_dot = [](const Use& use) { return use.user->is(Opcode::kDot); };
  if (instruction.is(Opcode::kTranspose)) return std::ranges::none_of(instruction.uses(), is_dot);
  return Match(instruction, m::AnyOf(m::Constant(), m::Iota(), m::Broadcast(), m::Reshape(),
                                     m::Slice(), m::Reverse(), m::BitcastConvert()));
}

// Whether computing it again is cheaper than reading more memory.
bool IsCheap(Instruction& instruction) {
  return instruction.has(kMovesData) ||
         (instruction.has(kElementwise) && !instruction.has(kTranscendental) &&
          !Match(instruction, m::AnyOf(m::Divide(), m::Remainder(), m::Sqrt())));
}

// By id: whether the instruction is the same on every trip.
std::vector<bool> FindInvariants(const WhileView& loop) {
  std::vector<bool> invariant(loop.body().id_limit());
  const auto is_invariant = [&](const Instruction* x) -> bool { return invariant[x->id()]; };
  for (const Instruction* value : loop.body().PostOrder()) {
    const std::optional<int> slot = WhileView::SlotReadBy(*value);
    invariant[value->id()] =
        slot ? loop.IsInvariant(*slot)
             : std::ranges::all_of(value->operands(), is_invariant) && !IsPinned(*value);
  }
  return invariant;
}

// A small matrix times a vector ends each of its rows with a sum across a register's lanes. With
// the matrix transposed, each lane keeps a sum of its own. That pays if the matrix is invariant.
// Returns whether the body changed.
bool TransposeInvariantMatrices(const WhileView& loop) {
  bool changed = false;
  const std::vector<bool> invariant = FindInvariants(loop);
  for (Instruction* dot : loop.body().PostOrder()) {
    if (!dot->is(Opcode::kDot) || invariant[dot->id()] || IsLibraryCall(*dot)) continue;
    DotAttrs attrs = dot->attrs<DotAttrs>();
    for (const int side : {0, 1}) {
      Instruction* matrix = dot->operand(side);
      DimVector& contracting = side == 0 ? attrs.lhs_contracting : attrs.rhs_contracting;
      if (matrix->shape().rank() != 2 || contracting != DimVector{1} || !attrs.lhs_batch.empty() ||
          Product(dot->dims()) != matrix->dims()[0] || !invariant[matrix->id()] ||
          std::ranges::min(matrix->dims()) < kMinTransposedSide) {
        continue;
      }
      contracting = {0};
      dot->set_operand(side, Builder(*dot).Transpose(matrix, {1, 0}));
      dot->set_attrs(attrs);
      changed = true;
    }
  }
  return changed;
}

// By id: whether the instruction is the same on every trip, and worth keeping in memory.
std::vector<bool> FindWorthHoisting(const WhileView& loop) {
  const std::vector<bool> invariant = FindInvariants(loop);
  std::vector<bool> worth(invariant.size());
  // What reading an invariant costs in bytes of memory, with the choices made so far.
  std::vector<int64_t> bytes_read(invariant.size());
  for (Instruction* value : loop.body().PostOrder()) {
    const int id = value->id();
    if (!invariant[id]) continue;
    const std::optional<int> slot = WhileView::SlotReadBy(*value);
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

// `values` and all that they need, but for the loop's state.
std::vector<Instruction*> WithSources(const WhileView& loop, std::vector<Instruction*> values) {
  std::vector<bool> seen(loop.body().id_limit());
  for (size_t i = 0; i < values.size(); ++i) {
    if (WhileView::SlotReadBy(*values[i])) continue;
    for (Instruction* operand : values[i]->operands()) {
      if (!seen[operand->id()]) values.push_back(operand);
      seen[operand->id()] = true;
    }
  }
  return values;
}

// Computes the hoisted values in front of the loop. What may fail or hang must not start to do so
// where the loop has no trip, so it goes in a branch on the loop's first test. If that test is
// known, simplification removes the branch.
std::vector<Instruction*> ComputeEarly(const WhileView& loop, InstructionSpan hoisted, Builder& b) {
  const std::vector<Instruction*> needed = WithSources(loop, {hoisted.begin(), hoisted.end()});
  if (std::ranges::none_of(needed, MayFailOrHang)) {
    return LoopCopier(loop.body(), loop.initial(), b).Copy(hoisted);
  }
  std::vector<int> slots_read;
  std::vector<Instruction*> inputs;
  for (const Instruction* value : needed) {
    if (const std::optional<int> slot = WhileView::SlotReadBy(*value)) {
      slots_read.push_back(*slot);
      inputs.push_back(loop.initial()[*slot]);
    }
  }
  Instruction* argument = b.Tuple(inputs);
  Builder compute = b.NewComputation("hoisted");
  Instruction* parameter = compute.Parameter(argument->shape());
  std::vector<Instruction*> slots(loop.slot_count());
  for (size_t i = 0; i < slots_read.size(); ++i) {
    slots[slots_read[i]] = compute.GetTupleElement(parameter, i);
  }
  compute.Finish(compute.Tuple(LoopCopier(loop.body(), slots, compute).Copy(hoisted)));

  Builder skip = b.NewComputation("no_trip");
  skip.Parameter(Shape::Tuple({}));
  skip.Finish(lowering::Zeros(skip, compute.computation().root()->shape()));
  Instruction* has_trip =
      LoopCopier(loop.condition(), loop.initial(), b).Copy({loop.condition().root()})[0];
  return lowering::Elements(b, b.Conditional(has_trip, &compute.computation(), argument,
                                             &skip.computation(), b.Tuple({})));
}

// Each hoisted value gets a new slot after the old ones.
Instruction* Hoist(Instruction& instruction, Builder& b) {
  const std::optional<WhileView> loop = WhileView::Of(instruction);
  if (!loop) return nullptr;
  const bool transposed = TransposeInvariantMatrices(*loop);
  const std::vector<Instruction*> hoisted = FindHoisted(*loop);
  if (hoisted.empty()) return transposed ? &instruction : nullptr;
  const auto with_hoisted = [&](InstructionSpan slots, InstructionSpan values) {
    std::vector<Instruction*> all(slots.begin(), slots.end());
    all.insert(all.end(), values.begin(), values.end());
    return all;
  };
  Instruction* initial = b.Tuple(with_hoisted(loop->initial(), ComputeEarly(*loop, hoisted, b)));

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
