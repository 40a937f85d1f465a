#include <algorithm>
#include <numeric>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using lowering::Elements;
using lowering::Values;

// Whether finding an element of `x` takes its indices in the last two dimensions one by one.
bool TellsLastDimsApart(const Instruction* x) {
  if (!x->is(Opcode::kBroadcast)) return x->has(kMovesData) || x->is(Opcode::kIota);
  const DimVector& mapping = x->attrs<DimsAttrs>().dims;
  const int64_t last = x->shape().rank() - 1;
  return std::ranges::count(mapping, last) != std::ranges::count(mapping, last - 1);
}

// Reducing neighbouring dimensions as one gives the vectors more room, and the next rule one axis.
Instruction* MergeReducedDims(Instruction& reduce, Builder& b) {
  if (!reduce.is(Opcode::kReduce)) return nullptr;
  const DimVector& dims = reduce.operand(0)->dims();
  const DimVector& reduced = reduce.attrs<DimsAttrs>().dims;
  const auto is_reduced = [&](size_t d) { return std::ranges::count(reduced, d) > 0; };
  if (Product(dims) <= kSmallArray) return nullptr;
  const InstructionSpan inputs = reduce.operands().first(reduce.operand_count() / 2);
  DimVector merged;
  DimsAttrs attrs;
  for (size_t d = 0; d < dims.size(); ++d) {
    // An odd last dimension stays apart if a broadcast along it would become a gather.
    const auto suits_vectors = [&] {
      return d + 1 < dims.size() || dims[d] % 32 == 0 ||
             std::ranges::none_of(ElementwiseLeaves(inputs), TellsLastDimsApart) ||
             dims[d] <= kShortAxis;
    };
    if (d > 0 && is_reduced(d) && is_reduced(d - 1) && suits_vectors()) {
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

// One reduced dimension, seen as [parts, length, group]. The first step reduces the middle one.
struct Cut {
  int64_t parts = 1;
  int64_t length = 1;
  int64_t group = 1;
};

// How many rows of `width` elements fill a few vectors, whole ones if that is possible.
int64_t RowsPerGroup(int64_t width) {
  constexpr int64_t kWidestRegister = 16;
  const int64_t whole = std::lcm(width, kWidestRegister);
  const int64_t wanted = kReductionSplit.narrow_row;
  return (whole <= wanted + kWidestRegister ? std::max(wanted / whole * whole, whole) : wanted) /
         width;
}

// Near `wanted`, and a divisor of `size` if one is near, since that needs no padding.
int64_t PartLength(int64_t size, int64_t wanted, int64_t multiple) {
  for (int64_t distance = 0; distance <= wanted; ++distance) {
    for (const int64_t length : {wanted + distance, wanted - distance / 2}) {
      if (size % length == 0) return length;
    }
  }
  return CeilDiv(CeilDiv(size, CeilDiv(size, wanted)), multiple) * multiple;
}

Cut CutOf(const Instruction& reduce, int64_t d, bool may_reorder) {
  const DimVector& dims = reduce.operand(0)->dims();
  const DimVector& reduced = reduce.attrs<DimsAttrs>().dims;
  const int64_t width = Product(DimSpan(dims).subspan(d + 1));
  const bool of_rows = std::ranges::count(reduced, dims.size() - 1) > 0;
  Cut cut;
  if (may_reorder && reduced.size() == 1 && width > 1 && width <= kReductionSplit.grouped_row &&
      dims[d] >= kReductionSplit.min_groups * RowsPerGroup(width)) {
    cut.group = RowsPerGroup(width);
  }
  const int64_t steps = cut.length = CeilDiv(dims[d], cut.group);
  const bool is_strided = !of_rows && width > kReductionSplit.narrow_row;
  const bool has_many_results = Product(DimSpan(dims).first(d)) >= kReductionSplit.many_results;
  if (Product(dims) < kReductionSplit.large || (has_many_results && !is_strided)) return cut;
  const int64_t wanted = is_strided ? kReductionSplit.rows_per_part
                                    : CeilDiv(kReductionSplit.row_part, width * cut.group);
  const bool goes_by_strips =
      is_strided && width >= kReductionSplit.wide_row && steps <= kFusionLimits.max_strip_rows;
  if (steps < 4 * wanted || goes_by_strips) return cut;
  const int64_t shortest = is_strided ? 1 : steps / kReductionSplit.max_parts;
  cut.length =
      PartLength(steps, std::max(wanted, shortest), width == 1 ? kReductionSplit.narrow_row : 1);
  cut.parts = CeilDiv(steps, cut.length);
  return cut;
}

// Gives a reducer an identity: each operand gets a flag that says "there is no element here".
Computation* WithEmptyFlag(const Builder& outer, const Computation& reducer) {
  Builder b = outer.NewComputation("skip_empty");
  const size_t count = reducer.parameters().size() / 2;
  Values arguments, is_empty;
  for (const Instruction* parameter : reducer.parameters()) {
    arguments.push_back(b.Parameter(parameter->shape()));
    if (arguments.size() % count == 0) is_empty.push_back(b.Parameter(Shape(ElementType::kPred)));
  }
  Values results = Elements(b, lowering::Apply(b, reducer, arguments));
  for (size_t i = 0; i < count; ++i) {
    results[i] = b.Select(is_empty[1], arguments[i],
                          b.Select(is_empty[0], arguments[count + i], results[i]));
  }
  results.push_back(b.And(is_empty[0], is_empty[1]));
  Computation* flagged = b.Finish(b.Tuple(results));
  flagged->RemoveDeadInstructions();
  return flagged;
}

// A reducer such as an argmax has faster loops of its own, which need to see the whole line.
bool OnlyPicks(const Computation& reducer) {
  return !Rounds(reducer) && std::ranges::any_of(reducer.PostOrder(), [](const Instruction* step) {
    return step->is(Opcode::kCompare);
  });
}

// reduce(x) => reduce(reduce(reshape(pad(x)))). The padding counts for nothing, and x keeps its one
// use, so that it can still be computed inside the loop.
Instruction* SplitInParts(Instruction& reduce, Builder& b) {
  if (!reduce.is(Opcode::kReduce) || reduce.attrs<DimsAttrs>().dims.empty()) return nullptr;
  const std::optional<Monoid> monoid = AsMonoid(*reduce.callee());
  const int64_t d = std::ranges::min(reduce.attrs<DimsAttrs>().dims);
  const Cut cut = CutOf(reduce, d, /*may_reorder=*/monoid.has_value());
  if (cut.parts * cut.group == 1 || (!monoid && OnlyPicks(*reduce.callee()))) return nullptr;

  const size_t count = reduce.operand_count() / 2;
  const DimVector& dims = reduce.operand(0)->dims();
  Values inputs(reduce.operands().begin(), reduce.operands().begin() + count);
  Values identities(reduce.operands().begin() + count, reduce.operands().end());
  Computation* reducer = reduce.callee();
  if (monoid) {
    for (size_t i = 0; i < count; ++i) identities[i] = b.Constant(monoid->identities[i]);
  } else {
    inputs.push_back(b.Splat(Shape(ElementType::kPred, dims), 0));
    identities.push_back(b.Scalar(ElementType::kPred, 1));
    reducer = WithEmptyFlag(b, *reducer);
  }

  std::vector<PadDim> padding(dims.size());
  padding[d].high = cut.parts * cut.length * cut.group - dims[d];
  DimVector split = dims;
  DimVector across_parts = {d};
  split[d] = cut.length;
  split.insert(split.begin() + d, cut.parts);
  if (cut.group > 1) {
    split.insert(split.begin() + d + 2, cut.group);
    across_parts.push_back(d + 1);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (padding[d].high > 0) inputs[i] = b.Pad(inputs[i], identities[i], padding);
    inputs[i] = b.Reshape(inputs[i], split);
  }
  inputs.insert(inputs.end(), identities.begin(), identities.end());
  DimVector within_part = reduce.attrs<DimsAttrs>().dims;
  for (int64_t& dim : within_part) dim += 1;

  Values parts = Elements(b, b.Op(Opcode::kReduce, inputs, DimsAttrs{within_part}, {reducer}));
  parts.resize(count);
  parts.insert(parts.end(), reduce.operands().begin() + count, reduce.operands().end());
  return b.Op(Opcode::kReduce, parts, DimsAttrs{across_parts}, reduce.callees());
}

}  // namespace

absl::StatusOr<bool> SplitReductions(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool merged, RewriteOnce(module, {MergeReducedDims}));
  HLOJIT_ASSIGN_OR_RETURN(const bool split, RewriteOnce(module, {SplitInParts}));
  if (split) HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {SkipTuple}).status());
  return merged || split;
}

}  // namespace hlojit
