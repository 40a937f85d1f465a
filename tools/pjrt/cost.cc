#include "hlojit/tools/pjrt/cost.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace hlojit::pjrt {
namespace {

using enum Opcode;

double Elements(const Instruction& op) { return static_cast<double>(op.shape().element_count()); }

double OwnFlops(const Instruction& op) {
  if (op.is(kDot)) {
    const DimVector summed = Pick(op.operand(0)->dims(), op.attrs<DotAttrs>().lhs_contracting);
    return 2 * Elements(op) * static_cast<double>(Product(summed));
  }
  if (op.is(kConvolution)) {
    const Instruction& kernel = *op.operand(1);
    const int64_t features = kernel.dims()[op.attrs<ConvolutionAttrs>().dims.kernel_output];
    return 2 * Elements(op) * Elements(kernel) /
           static_cast<double>(std::max<int64_t>(features, 1));
  }
  if (op.is(kReduce)) return Elements(*op.operand(0));
  return op.has(kElementwise) ? Elements(op) : 0;
}

double BytesAround(const Instruction& op) {
  int64_t bytes = op.shape().byte_size();
  for (const Instruction* operand : op.operands()) bytes += operand->shape().byte_size();
  return static_cast<double>(bytes);
}

}  // namespace

Cost CostOf(const Module& fused) {
  absl::flat_hash_map<const Computation*, Cost> costs;
  for (const Computation* computation : fused.PostOrder()) {
    Cost cost;
    for (const Instruction* op : computation->PostOrder()) {
      cost.flops += OwnFlops(*op);
      if (op->is(kWhile) || op->is(kConditional)) {
        for (const Computation* callee : op->callees()) {
          cost.flops += costs[callee].flops;
          cost.bytes_accessed += costs[callee].bytes_accessed;
        }
      } else if (op->operand_count() > 0 && !op->is(kTuple) && !op->is(kGetTupleElement)) {
        cost.bytes_accessed += BytesAround(*op);
        if (op->is(kFusion)) cost.flops += costs[op->callee()].flops;
      }
    }
    costs[computation] = cost;
  }
  return costs[fused.entry()];
}

}  // namespace hlojit::pjrt
