// A loop that Python has unrolled does the same thing at thousands of places in an array:
//
//   x = x.at[1].set(f(x[0]));  x = x.at[2].set(f(x[1]));  ...
//
// With its offsets compiled in, each step would need machine code of its own. So where a kind of
// slice or update occurs at many offsets, we hide them behind opt-barriers. They then reach each
// fusion as operands, and the fusions, which are now alike, share one function.
#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

struct Access {
  Instruction* op;
  DimVector starts;
};

const DimVector& WindowOf(const Instruction& op) {
  return op.is(Opcode::kSlice) ? op.dims() : op.operand(1)->dims();
}

// Empty unless `op` is a dense slice or an update, at a fixed place.
DimVector FixedStarts(const Instruction& op) {
  if (op.is(Opcode::kDynamicUpdateSlice)) return ConstantStarts(op).value_or(DimVector());
  if (!op.is(Opcode::kSlice)) return {};
  DimVector starts;
  for (const SliceDim& range : op.attrs<SliceAttrs>().dims) {
    if (range.stride != 1) return {};
    starts.push_back(range.start);
  }
  return starts;
}

class OffsetHider {
 public:
  // Leaves the starts that all of the family have in common.
  void Hide(const std::vector<Access>& family) {
    std::vector<bool> varies(family[0].starts.size());
    for (const Access& access : family) {
      for (size_t d = 0; d < varies.size(); ++d) {
        if (access.starts[d] != family[0].starts[d]) varies[d] = true;
      }
    }
    for (const auto& [op, fixed] : family) {
      Builder b(*op);
      std::vector<Instruction*> starts;
      for (size_t d = 0; d < fixed.size(); ++d) starts.push_back(Start(b, fixed[d], varies[d]));
      op->ReplaceUsesWith(op->is(Opcode::kSlice)
                              ? b.DynamicSlice(op->operand(0), starts, op->dims())
                              : b.DynamicUpdateSlice(op->operand(0), op->operand(1), starts));
    }
  }

 private:
  // Equal starts are one instruction, so that fusion still sees that they are equal.
  Instruction* Start(Builder& b, int64_t value, bool is_hidden) {
    Instruction*& start = starts_[{value, is_hidden}];
    if (start != nullptr) return start;
    start = b.Scalar(ElementType::kS64, value);
    if (is_hidden) start = b.Op(Opcode::kOptBarrier, {start});
    return start;
  }

  absl::flat_hash_map<std::pair<int64_t, bool>, Instruction*> starts_;
};

bool HideOffsetsIn(Computation& computation) {
  std::map<std::tuple<Opcode, DimVector, DimVector>, std::vector<Access>> families;
  for (Instruction* op : computation.PostOrder()) {
    DimVector starts = FixedStarts(*op);
    // Large windows at many offsets overlap. They are the taps of one filter, in one fusion.
    if (starts.empty() || Product(op->operand(0)->dims()) <
                              kRewriteLimits.min_shared_offsets * Product(WindowOf(*op))) {
      continue;
    }
    families[{op->opcode(), op->operand(0)->dims(), WindowOf(*op)}].push_back({op, starts});
  }
  OffsetHider hider;
  bool changed = false;
  for (const auto& [kind, family] : families) {
    std::set<DimVector> places;
    for (const Access& access : family) places.insert(access.starts);
    if (std::ssize(places) < kRewriteLimits.min_shared_offsets) continue;
    hider.Hide(family);
    changed = true;
  }
  if (changed) computation.RemoveDeadInstructions();
  return changed;
}

}  // namespace

absl::StatusOr<bool> HideRepeatedOffsets(Module& module) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) changed |= HideOffsetsIn(*computation);
  return changed;
}

}  // namespace hlojit
