#include "hlojit/hlo/stablehlo/known_values.h"

#include <algorithm>
#include <vector>

#include "hlojit/hlo/evaluator.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

// Enough for a list of sizes or a table of padding, at any rank.
constexpr int64_t kMaxElements = 2 * kMaxRank;

// Whether the evaluator is sure to finish it at once.
bool IsQuickToEvaluate(const Instruction& op) {
  if (!op.shape().is_array() || op.shape().element_count() > kMaxElements) return false;
  if (op.is(kReduce)) return op.callee()->id_limit() == 3 && op.callee()->root()->has(kElementwise);
  return op.is(kConstant) || op.is(kIota) || op.has(kElementwise) || op.has(kMovesData);
}

}  // namespace

// Operands come first, so one sweep serves all questions, and nothing recurses along a chain.
const Literal* KnownValues::Of(const Instruction& instruction) {
  std::deque<std::optional<Literal>>& known = values_[&instruction.parent()];
  const auto is_known = [&](const Instruction* x) { return known[x->id()].has_value(); };
  while (known.size() <= instruction.id()) {
    const Instruction& next = *instruction.parent().instruction(static_cast<int>(known.size()));
    std::optional<Literal>& value = known.emplace_back();
    if (!std::ranges::all_of(next.operands(), is_known) || !IsQuickToEvaluate(next)) continue;
    std::vector<Literal> operands;
    for (const Instruction* operand : next.operands()) operands.push_back(*known[operand->id()]);
    absl::StatusOr<Literal> result = Evaluate(next, operands);
    if (result.ok()) value = *std::move(result);
  }
  return is_known(&instruction) ? &*known[instruction.id()] : nullptr;
}

}  // namespace hlojit::stablehlo
