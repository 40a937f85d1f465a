#include "hlojit/passes/fusion/finer_dims.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"

namespace hlojit {
namespace {

struct Split {
  int64_t dim;
  int64_t inner_size;
};

// A division in `index` that takes one of the loop variables apart evenly.
std::optional<Split> FindSplit(const Index& index, const Point& variables, DimSpan dims) {
  for (const auto [atom, factor] : index.terms()) {
    for (const Index& operand : atom->operands) {
      const int64_t d = std::ranges::find(variables, operand) - variables.begin();
      if (atom->divisor > 1 && d < std::ssize(dims) && dims[d] % atom->divisor == 0) {
        return Split{d, atom->divisor};
      }
      if (const std::optional<Split> split = FindSplit(operand, variables, dims)) return split;
    }
  }
  return std::nullopt;
}

std::optional<Split> FindSplit(const Sweep& sweep, DimSpan dims) {
  IndexPool pool;
  const Point variables = pool.Variables(dims);
  const Point point = pool.PointAt(pool.Offset(variables, dims), sweep.domain);
  absl::flat_hash_set<std::pair<const Instruction*, Point>> seen;
  for (std::vector<Read> pending = StepAt(pool, sweep, point).reads; !pending.empty();) {
    const Read read = std::move(pending.back());
    const Instruction& op = *read.array;
    pending.pop_back();
    if (!seen.emplace(&op, read.point).second) continue;
    if (op.is(Opcode::kParameter)) {
      const Index offset = pool.Offset(read.point, op.dims());
      if (const std::optional<Split> split = FindSplit(offset, variables, dims)) return split;
    }
    const Point tap = IsAccumulation(op) ? pool.Variables(TapDims(op)) : Point();
    for (Read& next : ReadsOf(pool, op, read.point, tap)) pending.push_back(std::move(next));
  }
  return std::nullopt;
}

bool MergesDims(const Instruction* op) {
  const auto long_dims = [](const Instruction& x) {
    DimVector dims = x.dims();
    dims.erase(std::remove(dims.begin(), dims.end(), 1), dims.end());
    return dims;
  };
  return op->is(Opcode::kReshape) && long_dims(*op) != long_dims(*op->operand(0));
}

}  // namespace

DimVector FinerDims(const Computation& fused) {
  const Instruction& root = *fused.root();
  DimVector dims = ResultDims(root);
  if (Product(dims) <= kSmallArray || SweepKindOf(root) != SweepKind::kMap || StackDim(root) ||
      (root.shape().is_tuple() && !root.is(Opcode::kTuple)) ||
      std::ranges::none_of(fused.PostOrder(), MergesDims)) {
    return dims;
  }
  const Sweep sweep = SweepsOf(root)[0];
  while (std::ssize(dims) < kFusionLimits.max_split_rank) {
    const std::optional<Split> split = FindSplit(sweep, dims);
    if (!split) break;
    dims[split->dim] /= split->inner_size;
    dims.insert(dims.begin() + split->dim + 1, split->inner_size);
  }
  return dims;
}

}  // namespace hlojit
