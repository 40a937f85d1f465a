#include <algorithm>
#include <cmath>

#include "hlojit/hlo/analysis/sort_keys.h"
#include "hlojit/hlo/expression.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using enum Opcode;

Instruction* OrderNans(Instruction& sort, Builder& b) {
  if (!sort.is(kSort) || std::ranges::none_of(FindSortKeys(*sort.callee()), IsPartialOrder)) {
    return nullptr;
  }
  Computation* comparator = b.module().AddClone(*sort.callee());
  for (const SortKey& key : FindSortKeys(*comparator)) {
    if (!IsPartialOrder(key)) continue;
    for (Instruction* comparison : key.comparisons) {
      Builder inner(*comparison);
      // The total order tells apart the two zeros, and NaNs by their bits.
      const auto canonical = [&](int i) {
        const Expr x(inner, comparison->operand(i));
        return Select(x != x, NAN, Select(x == 0, 0, x)).get();
      };
      comparison->ReplaceUsesWith(inner.Compare(comparison->attrs<CompareAttrs>().direction,
                                                canonical(0), canonical(1),
                                                CompareType::kTotalOrder));
    }
  }
  comparator->RemoveDeadInstructions();
  sort.set_callee(0, comparator);
  return &sort;
}

}  // namespace

absl::StatusOr<bool> OrderNansInSorts(Module& module) { return RewriteOnce(module, {OrderNans}); }

}  // namespace hlojit
