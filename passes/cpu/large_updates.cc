// An update is fastest if its values are computed straight into their places. Two things would
// make us store them first, and then copy them.
#include <algorithm>
#include <climits>
#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/fusion/update_hazards.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// Where an update of a large array goes, if its starts are constants.
std::optional<std::vector<SliceDim>> FixedWindow(const Instruction& op) {
  const auto is_constant = [](const Instruction* start) { return start->is(Opcode::kConstant); };
  if (SweepKindOf(op) != SweepKind::kUpdate || Product(op.operand(1)->dims()) <= kSmallArray ||
      !std::ranges::all_of(op.operands().subspan(2), is_constant)) {
    return std::nullopt;
  }
  std::vector<SliceDim> window;
  for (const int64_t start : ConstantStarts(op).value_or(DimVector())) {
    window.push_back({start, start + op.operand(1)->dims()[window.size()]});
  }
  return window;
}

// The values have another use, which can take them from the updated array. Ids are in post order,
// so an instruction cannot be made from one with a greater id.
bool ReadBack(Instruction& update) {
  Instruction* written = update.operand(1);
  Instruction* writer = written->is(Opcode::kReshape) ? written : &update;
  Instruction* value = writer == written ? written->operand(0) : written;
  if (!value->has(kElementwise) || value->uses().size() == 1 || value->parent().root() == value ||
      update.operand(0)->id() > value->id()) {
    return false;
  }
  int next_update = INT_MAX;
  for (const Use& use : update.uses()) {
    if (Overwrites(use)) next_update = std::min(next_update, use.user->id());
  }
  const auto can_read_slice = [&](const Use& use) {
    const bool is_fusible = use.user->has(kElementwise) || use.user->is(Opcode::kSlice);
    return use.user == writer || (is_fusible && use.user->id() < next_update);
  };
  if (!std::ranges::all_of(value->uses(), can_read_slice)) return false;
  Builder b(update);
  value->ReplaceUsesWith(b.Reshape(b.Slice(&update, *FixedWindow(update)), value->dims()));
  writer->set_operand(writer == &update ? 1 : 0, value);
  return true;
}

// The values are made from their neighbours in the target, as in a stencil. If they replace nearly
// all of it, we make a new array instead, and copy only the rim: select(inside, pad(values), x).
bool MakeAnew(Instruction& update) {
  Instruction* value = update.operand(1);
  const auto replaced = static_cast<double>(Product(value->dims()));
  if (Product(update.dims()) > kFusionLimits.max_recomputation * replaced ||
      !MayReadWhatItWrote(update)) {
    return false;
  }
  const std::vector<SliceDim> window = *FixedWindow(update);
  std::vector<PadDim> rim;
  for (const SliceDim& range : window) {
    rim.push_back({range.start, update.dims()[rim.size()] - range.limit});
  }
  Builder b(update);
  Instruction* inside = b.Pad(b.Splat(Shape(ElementType::kPred, value->dims()), 1),
                              b.Scalar(ElementType::kPred, 0), rim);
  Instruction* padded = b.Pad(value, b.Constant(Literal(Shape(value->type()))), rim);
  update.ReplaceUsesWith(b.Select(inside, padded, update.operand(0)));
  return true;
}

}  // namespace

absl::StatusOr<bool> PrepareLargeUpdates(Module& module) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    changed |= computation->RemoveDeadInstructions();  // From here on, ids are in post order.
    std::vector<Instruction*> updates = computation->PostOrder();
    std::erase_if(updates, [](const Instruction* op) { return !FixedWindow(*op); });
    if (updates.empty()) continue;
    for (Instruction* update : updates) changed |= ReadBack(*update);
    for (Instruction* update : updates) changed |= MakeAnew(*update);
    computation->RemoveDeadInstructions();
  }
  return changed;
}

}  // namespace hlojit
