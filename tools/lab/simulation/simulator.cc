#include "hlojit/tools/lab/simulation/simulator.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/simulation/running_sums.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

// What passes make of an instruction answers to its name too.
const std::string& NameOf(const Instruction& op) {
  return op.origin() != nullptr ? op.origin()->name : op.name();
}

// Its elements are its operands', so rounding again could only spoil a mask's infinity.
bool PassesValuesOn(const Instruction& op) {
  switch (op.opcode()) {
    case kTuple:
    case kGetTupleElement:
    case kOptBarrier:
    case kWhile:
    case kConditional:
    case kSort:
    case kTopK:
    case kSelect:
    case kClamp:
    case kMaximum:
    case kMinimum:
      return true;
    case kConvert:
      return IsFloat(op.operand(0)->type());
    default:
      return op.has(kMovesData);
  }
}

}  // namespace

absl::Status CheckChoices(const Module& module, absl::Span<const std::string> only) {
  std::vector<absl::string_view> known;
  for (Opcode opcode : kAllOpcodes) known.push_back(Name(opcode));
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) known.emplace_back(NameOf(*op));
  }
  for (const std::string& choice : only) {
    if (absl::c_linear_search(known, choice)) continue;
    return InvalidArgument("'", choice, "' is neither an opcode nor an instruction's name",
                           DidYouMean(choice, known));
  }
  return absl::OkStatus();
}

absl::StatusOr<Simulator> Simulator::Create(const SimulateOptions& options) {
  Simulator simulator(options);
  if (options.format == "mxfp8" || options.format == "mxfp4") {
    simulator.block_elements_ = NumberFormat::Of(
        options.format == "mxfp8" ? ElementType::kF8E4M3FN : ElementType::kF4E2M1FN);
  } else if (!options.format.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(simulator.results_, NumberFormat::Parse(options.format));
  }
  if (!options.accumulate.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(simulator.totals_, NumberFormat::Parse(options.accumulate));
  }
  const bool refines =
      options.saturate || options.rounding != Rounding::kNearest || !options.only.empty();
  if (refines && options.format.empty() && options.accumulate.empty()) {
    return InvalidArgument("there is no format to simulate or to accumulate in");
  }
  return simulator;
}

bool Simulator::IsChosen(const Instruction& op) const {
  return only_.empty() || only_.contains(Name(op.opcode())) || only_.contains(NameOf(op));
}

std::optional<NumberFormat> Simulator::FormatOfResult(const Instruction& op) const {
  return IsChosen(op) ? results_ : std::nullopt;
}

bool Simulator::RoundsResult(const Instruction& op) const {
  if (!results_ || !IsChosen(op) || !HasFloats(op.shape())) return false;
  if (op.is(kParameter)) return op.parent().parent().entry() == &op.parent();
  return !only_.empty() || !PassesValuesOn(op);
}

bool Simulator::ChangesSum(const Instruction& op) const {
  if (!(totals_ || (block_elements_ && op.is(kDot))) || !IsChosen(op) || !IsFloatSum(op)) {
    return false;
  }
  return op.shape().element_count() > 0 && op.operand(0)->shape().element_count() > 0;
}

bool Simulator::Changes(const Instruction& op) const { return RoundsResult(op) || ChangesSum(op); }

Instruction* Simulator::Sum(Builder& b, const Instruction& op, InstructionSpan operands) {
  if (block_elements_ && op.is(kDot)) {
    const auto rounded = [&](int side) {
      return rounder_.RoundBlocks({b, AsMatrices(b, op, side, operands[side])}, *block_elements_);
    };
    const Expr lhs = rounded(0);
    const Expr rhs = rounded(1);
    Instruction* dot = b.Dot(lhs.get(), rhs.get(), {{0}, {2}, {0}, {2}});
    if (totals_) {
      dot =
          RunningSum(b, *dot, dot->operands(), [&](Expr x) { return rounder_.Round(x, *totals_); });
    }
    return b.Reshape(dot, op.dims());
  }
  return RunningSum(b, op, operands, [&](Expr x) { return rounder_.Round(x, *totals_); });
}

Instruction* Simulator::Apply(Builder& b, const Instruction& op, InstructionSpan operands) {
  if (ChangesSum(op)) return RoundResult(b, op, Sum(b, op, operands));
  // A narrow op would round to nearest first, and leave nothing to round another way.
  const bool widens = RoundsResult(op) && rounder_.rounding() != Rounding::kNearest &&
                      IsNarrowFloat(op.type()) && (op.has(kElementwise) || IsFloatSum(op));
  return RoundResult(b, op,
                     widens ? Retyped(b, op, operands, ElementType::kF32)
                            : b.computation().AddClone(op, operands));
}

Instruction* Simulator::RoundResult(Builder& b, const Instruction& op, Instruction* value) {
  if (!RoundsResult(op)) return b.Convert(value, op.type());
  if (op.is(kConstant)) return RoundFinite(b, op, value);
  Values leaves = lowering::Leaves(b, value);
  for (Instruction*& leaf : leaves) {
    if (IsFloat(leaf->type())) leaf = rounder_.Round({b, leaf}, *results_).get();
  }
  return lowering::FromLeaves(b, op.shape(), leaves);
}

Instruction* Simulator::RoundFinite(Builder& b, const Instruction& producer, Instruction* array) {
  if (!FormatOfResult(producer)) return array;
  const Expr x(b, array);
  return Select(Op(kIsFinite, x), rounder_.Round(x, *results_).Convert(x->type()), x).get();
}

}  // namespace hlojit
