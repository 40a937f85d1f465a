// Unrolling pays when the copies fuse into one kernel and what the loop looked up by its counter
// turns constant, as in JAX's Threefry. Otherwise it only adds code to compile.
#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/match.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

constexpr int64_t kDefaultMaxTrips = 16;
constexpr int64_t kDefaultBudget = 320;  // Threefry takes about 200.
// Any op on arrays this small is a few machine instructions, not a kernel.
constexpr int64_t kSmallElements = 16;

// A scalar op of a body or a condition, if it reads only constants and one slot, which has `value`.
std::optional<Literal> Step(const Instruction& op, int slot, const Literal& value) {
  if (!op.has(kElementwise) || !HasFixedBits(op)) return std::nullopt;
  std::vector<Literal> operands;
  for (const Instruction* operand : op.operands()) {
    if (operand->literal() == nullptr && WhileView::SlotReadBy(*operand) != slot)
      return std::nullopt;
    operands.push_back(operand->literal() != nullptr ? *operand->literal() : value);
  }
  absl::StatusOr<Literal> result = Evaluate(op, operands);
  return result.ok() ? std::optional(*std::move(result)) : std::nullopt;
}

// Runs the counter, which gets every direction, step and overflow right at no great cost.
std::optional<int64_t> CountTrips(const WhileView& loop, int64_t max_trips) {
  Instruction& test = *loop.condition().root();
  if (Match(test, m::Splat(0))) return 0;
  std::optional<int> slot;
  for (const Instruction* operand : test.operands()) {
    if (!slot) slot = WhileView::SlotReadBy(*operand);
  }
  if (!slot || loop.initial()[*slot]->literal() == nullptr) return std::nullopt;
  std::optional<Literal> counter = *loop.initial()[*slot]->literal();
  for (int64_t trips = 0; trips <= max_trips && counter; ++trips) {
    const std::optional<Literal> goes_on = Step(test, *slot, *counter);
    if (!goes_on) return std::nullopt;
    if (goes_on->Bits(0) == 0) return trips;
    counter = Step(*loop.next()[*slot], *slot, *counter);
  }
  return std::nullopt;
}

// The operations in one trip, if they all fuse with those of the next.
std::optional<int64_t> FusibleSize(const Computation& body) {
  const auto is_free = m::AnyOf(m::Parameter(), m::GetTupleElement(), m::Tuple(), m::Constant(),
                                m::Broadcast(), m::Reshape(), m::Iota(), m::BitcastConvert());
  const auto is_small = [](const Instruction* value) {
    return value->shape().is_array() && value->shape().element_count() <= kSmallElements;
  };
  int64_t size = 0;
  for (Instruction* step : body.PostOrder()) {
    if (Match(*step, is_free)) continue;
    if (step->has(kElementwise) || Match(*step, m::AnyOf(m::Slice(), m::DynamicSlice()))) {
      ++size;
    } else if (is_small(step) && std::ranges::all_of(step->operands(), is_small) &&
               (step->has(kMovesData) || Match(*step, m::AnyOf(m::Dot(), m::Reduce())))) {
      size += step->shape().element_count();
    } else {
      return std::nullopt;
    }
  }
  return size;
}

}  // namespace

absl::StatusOr<bool> UnrollLoops(Module& module, PassOptions& options) {
  HLOJIT_ASSIGN_OR_RETURN(const int64_t max_trips, options.TakeInt("max-trips", kDefaultMaxTrips));
  HLOJIT_ASSIGN_OR_RETURN(const int64_t budget, options.TakeInt("budget", kDefaultBudget));
  if (!CanSimplify(module)) return false;
  const auto unroll = [&](Instruction& instruction, Builder& b) -> Instruction* {
    const std::optional<WhileView> loop = WhileView::Of(instruction);
    if (!loop) return nullptr;
    // One trip or none adds no code, whatever the body.
    const std::optional<int64_t> size = FusibleSize(loop->body());
    const int64_t affordable =
        size ? std::max<int64_t>(budget / std::max<int64_t>(*size, 1), 1) : 1;
    const std::optional<int64_t> trips = CountTrips(*loop, std::min(max_trips, affordable));
    if (!trips) return nullptr;
    std::vector<Instruction*> state(loop->initial().begin(), loop->initial().end());
    for (int64_t trip = 0; trip < *trips; ++trip) {
      state = LoopCopier(loop->body(), state, b).Copy(loop->next());
    }
    return b.Tuple(state);
  };
  return RewriteOnce(module, {SkipTuple, unroll});
}

}  // namespace hlojit
