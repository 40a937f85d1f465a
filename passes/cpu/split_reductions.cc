#include <algorithm>

#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using lowering::Elements;
using lowering::Values;

// Reducing neighbouring dimensions as one gives the vectors more room, and the next rule one axis.
Instruction* MergeReducedDims(Instruction& reduce, Builder& b) {
  if (!reduce.is(Opcode::kReduce)) return nullptr;
  const DimVector& dims = reduce.operand(0)->dims();
  const DimVector& reduced = reduce.attrs<DimsAttrs>().dims;
  const auto is_reduced = [&](size_t d) { return std::ranges::count(reduced, d) > 0; };
  if (Product(dims) <= kSmallArray) return nullptr;
  DimVector merged;
  DimsAttrs attrs;
  for (size_t d = 0; d < dims.size(); ++d) {
    // An odd last dimension stays apart: a broadcast along it would become a gather.
    const bool suits_vectors = d + 1 < dims.size() || dims[d] <= kShortAxis || dims[d] % 32 == 0;
    if (d > 0 && is_reduced(d) && is_reduced(d - 1) && suits_vectors) {
      merged.back() *= dims[d];
      continue;
    }
    if (is_reduced(d)) attrs.dims.push_back(std::ssize(merged));
    merged.push_back(dims[d]);
  }
  if (merged.size() == dims.size()) return nullptr;
  std::vector<Instruction*> operands(reduce.operands().begin(), reduce.operands().end());
  for (size_t i = 0; i < operands.size() / 2; ++i) operands[i] = b.Reshape(operands[i], merged);
  return b.Op(Opcode::kReduce, operands, attrs, reduce.callees());
}

// How many steps along the outermost reduced dimension make one part; 0 to leave it whole.
int64_t PartLength(const Instruction& reduce, int64_t outermost) {
  const DimVector& dims = reduce.operand(0)->dims();
  const int64_t step = Product(DimSpan(dims).subspan(outermost + 1));
  const bool of_rows = std::ranges::count(reduce.attrs<DimsAttrs>().dims, dims.size() - 1) > 0;
  const bool is_strided = !of_rows && step > kReductionSplit.narrow_row;
  const bool has_many_results =
      Product(DimSpan(dims).first(outermost)) >= kReductionSplit.many_results;
  if (Product(dims) < kReductionSplit.large || (has_many_results && !is_strided)) return 0;
  const int64_t length = is_strided ? kReductionSplit.rows_per_part
                                    : std::max<int64_t>(kReductionSplit.row_part / step, 1);
  return dims[outermost] >= 4 * length ? length : 0;
}

Instruction* SplitInParts(Instruction& reduce, Builder& b) {
  if (!reduce.is(Opcode::kReduce) || reduce.attrs<DimsAttrs>().dims.empty()) return nullptr;
  const std::optional<Monoid> monoid = AsMonoid(*reduce.callee());
  const DimVector& reduced = reduce.attrs<DimsAttrs>().dims;
  const int64_t d = std::ranges::min(reduced);
  const int64_t length = monoid ? PartLength(reduce, d) : 0;
  if (length == 0) return nullptr;

  const int64_t size = reduce.operand(0)->shape().dim(d);
  const int64_t whole = size / length * length;
  DimVector split = reduce.operand(0)->dims();
  split[d] = length;
  split.insert(split.begin() + d, size / length);
  DimVector within_part = reduced;
  for (int64_t& dim : within_part) dim += 1;

  const size_t count = monoid->identities.size();
  Values identities, in_parts, rest;
  for (size_t i = 0; i < count; ++i) {
    Instruction* x = reduce.operands()[i];
    identities.push_back(b.Constant(monoid->identities[i]));
    in_parts.push_back(b.Reshape(whole == size ? x : b.SliceInDim(x, d, 0, whole), split));
    if (whole < size) rest.push_back(b.SliceInDim(x, d, whole, size));
  }
  const auto reduce_over = [&](Values operands, InstructionSpan initial, DimVector dims) {
    operands.insert(operands.end(), initial.begin(), initial.end());
    return b.Op(Opcode::kReduce, operands, DimsAttrs{std::move(dims)}, reduce.callees());
  };
  Instruction* parts = reduce_over(in_parts, identities, within_part);
  Instruction* total = reduce_over(Elements(b, parts), reduce.operands().last(count), {d});
  if (whole == size) return total;
  Values both = Elements(b, total);
  for (Instruction* last : Elements(b, reduce_over(rest, identities, reduced)))
    both.push_back(last);
  return MapScalarCode(b, *reduce.callee(), both);
}

}  // namespace

absl::StatusOr<bool> SplitReductions(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool merged, RewriteOnce(module, {MergeReducedDims}));
  HLOJIT_ASSIGN_OR_RETURN(const bool split, RewriteOnce(module, {SplitInParts}));
  if (split) HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {SkipTuple}).status());
  return merged || split;
}

}  // namespace hlojit
