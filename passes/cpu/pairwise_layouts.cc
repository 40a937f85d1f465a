// The distances between two sets of points, x[N, 3] and y[M, 3], are a sum over the last dimension
// of (broadcast(x) - broadcast(y))^2, which is [N, M, 3]. Vectors along that sum are nearly empty,
// and vectors along M find their elements of y three apart. But y is read N times, so it pays to
// transpose it first.
#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

Instruction* TransposeOperands(Instruction& reduce, Builder& b) {
  if (!reduce.is(Opcode::kReduce) || reduce.operand(0)->shape().rank() < 3) return nullptr;
  const DimVector& dims = reduce.operand(0)->dims();
  const int64_t last = std::ssize(dims) - 1;
  if (DimsOf(reduce) != DimVector{last} || dims[last] > kRewriteLimits.max_transposed_row ||
      dims[last - 1] < kRewriteLimits.min_contiguous_run) {
    return nullptr;
  }
  std::vector<Instruction*> strided =
      ElementwiseLeaves(reduce.operands().first(reduce.operand_count() / 2));
  std::erase_if(strided, [](const Instruction* leaf) { return leaf->is(Opcode::kIota); });
  if (!std::ranges::all_of(strided, [](auto* leaf) { return leaf->is(Opcode::kBroadcast); })) {
    return nullptr;
  }
  std::erase_if(strided, [&](const Instruction* leaf) {
    const DimVector& mapping = DimsOf(*leaf);
    return mapping.size() < 2 || mapping.back() != last || mapping.end()[-2] != last - 1;
  });
  const auto is_reused = [&](const Instruction* leaf) {
    return Product(dims) >= kFusionLimits.min_transpose_reuse * Product(leaf->operand(0)->dims());
  };
  if (strided.empty() || !std::ranges::all_of(strided, is_reused)) return nullptr;
  for (Instruction* leaf : strided) {
    DimVector order = Sequence(std::ssize(DimsOf(*leaf)));
    std::swap(order.back(), order.end()[-2]);
    leaf->set_operand(0, b.Transpose(leaf->operand(0), order));
    leaf->set_attrs(DimsAttrs{Pick(DimsOf(*leaf), order)});
  }
  return &reduce;
}

}  // namespace

absl::StatusOr<bool> TransposePairwiseOperands(Module& module) {
  return RewriteOnce(module, {TransposeOperands});
}

}  // namespace hlojit
