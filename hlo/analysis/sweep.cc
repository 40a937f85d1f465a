#include "hlojit/hlo/analysis/sweep.h"

#include <algorithm>

namespace hlojit {

using enum SweepKind;

SweepKind SweepKindOf(const Instruction& root) {
  if (root.is(Opcode::kScatter)) return kScatter;
  if (AsPrefix(root)) return kPrefix;
  if (root.is(Opcode::kDynamicUpdateSlice) && Product(root.dims()) > kSmallArray) return kUpdate;
  if (root.is(Opcode::kConcatenate) && Product(root.dims()) > kSmallArray) {
    const DimSpan interleaved = DimSpan(root.dims()).subspan(root.attrs<DimsAttrs>().dims[0]);
    if (Product(interleaved) > kShortAxis && !StackDim(root)) return kPiece;
  }
  return kMap;
}

int InPlaceOperands(const Instruction& root) {
  const SweepKind kind = SweepKindOf(root);
  return kind == kScatter ? root.operand_count() / 2 : kind == kUpdate ? 1 : 0;
}

std::optional<int64_t> StackDim(const Instruction& root) {
  if (!root.is(Opcode::kConcatenate) || root.operand_count() > kFusionLimits.max_stacked)
    return std::nullopt;
  const int64_t d = root.attrs<DimsAttrs>().dims[0];
  const bool is_new =
      std::ranges::all_of(root.operands(), [&](auto* x) { return x->shape().dim(d) == 1; });
  return is_new && Product(DimSpan(root.dims()).subspan(d)) > kSmallArray ? std::optional(d)
                                                                          : std::nullopt;
}

std::optional<int64_t> ScatterVectorDim(const Instruction& scatter) {
  const DimVector& dims = scatter.operands().back()->dims();
  int64_t last = std::ssize(dims) - 1;
  while (last >= 0 && dims[last] == 1) --last;
  const bool is_window =
      std::ranges::count(scatter.attrs<ScatterAttrs>().windows.window_dims, last) > 0;
  return is_window ? std::optional(last) : std::nullopt;
}

std::vector<Sweep> SweepsOf(const Instruction& root) {
  Sweep sweep{.root = &root, .kind = SweepKindOf(root), .domain = ResultDims(root)};
  if (sweep.kind == kUpdate) sweep.domain = root.operand(1)->dims();
  if (sweep.kind == kScatter) sweep.domain = root.operands().back()->dims();
  if (sweep.kind == kPrefix) sweep.domain[AsPrefix(root)->dim] = 1;
  if (sweep.kind != kPiece) return {sweep};
  std::vector<Sweep> sweeps;
  for (const Instruction* operand : root.operands()) {
    sweep.domain = operand->dims();
    if (Product(sweep.domain) > 0) sweeps.push_back(sweep);
    sweep.piece += 1;
    sweep.result_offset += Product(DimSpan(sweep.domain).subspan(root.attrs<DimsAttrs>().dims[0]));
  }
  return sweeps;
}

SweepStep StepAt(IndexPool& pool, const Sweep& sweep, const Point& point, const Point& tap) {
  const Instruction& root = *sweep.root;
  SweepStep step{.destination = point};
  switch (sweep.kind) {
    case kMap:
      step.reads = {{&root, point}};
      if (root.is(Opcode::kTuple)) step.reads = ReadsOf(pool, root, point);
      break;
    case kPiece:
      step.reads = {{root.operand(sweep.piece), point}};
      break;
    case kUpdate: {
      const Point start = UpdateStart(pool, root);
      for (size_t d = 0; d < point.size(); ++d) step.destination[d] = start[d] + point[d];
      step.reads = {{root.operand(1), point}};
      for (const Instruction* index : root.operands().subspan(2)) step.reads.push_back({index});
      break;
    }
    case kScatter:
    case kPrefix:
      step.reads = ReadsOf(pool, root, point, tap);
      step.destination = step.reads[0].point;
      step.guards = step.reads[0].guards;
      step.reads.erase(step.reads.begin(), step.reads.begin() + InPlaceOperands(root));
      break;
  }
  return step;
}

bool IsOwnElement(const Sweep& sweep, const Point& destination, const Read& read) {
  if (sweep.kind != kUpdate || read.array->dims() != sweep.root->dims()) return false;
  for (size_t d = 0; d < destination.size(); ++d) {
    if (sweep.domain[d] > 1 && read.point[d] != destination[d]) return false;
  }
  return true;
}

}  // namespace hlojit
