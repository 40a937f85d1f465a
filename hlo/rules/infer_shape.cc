#include "hlojit/hlo/rules/infer_shape.h"

#include <optional>
#include <variant>

#include "hlojit/hlo/rules/rules.h"

namespace hlojit {
namespace rules {
namespace {

using enum Opcode;

struct Row {
  bool (*has_right_attrs)(const Attrs&);
  Inferred (*rule)(const Instruction&);
};

template <typename T>
bool Holds(const Attrs& attrs) {
  return std::holds_alternative<T>(attrs);
}

constexpr Row kRows[] = {
#define HLOJIT_OP(name, text, arity, attrs, rule, traits) {Holds<attrs>, rule},
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP
};

// Nothing if the op takes any number.
std::optional<int> CalleeCount(Opcode opcode) {
  switch (opcode) {
    case kAsyncDone:
    case kAsyncUpdate:
    case kConditional:
    case kCustomCall:
      return std::nullopt;
    case kSelectAndScatter:
    case kWhile:
      return 2;
    case kAllReduce:
    case kAllReduceStart:
    case kAsyncStart:
    case kCall:
    case kFusion:
    case kMap:
    case kReduce:
    case kReduceScatter:
    case kReduceWindow:
    case kScan:
    case kScatter:
    case kSort:
      return 1;
    default:
      return 0;
  }
}

absl::Status CheckCallees(const Instruction& op) {
  const std::optional<int> count = CalleeCount(op.opcode());
  if (count && op.callees().size() != *count) {
    return InvalidArgument(Name(op.opcode()), " calls ", *count,
                           *count == 1 ? " computation" : " computations", ", but is given ",
                           op.callees().size());
  }
  for (const Computation* callee : op.callees()) {
    if (callee == nullptr) return InvalidArgument(Name(op.opcode()), " calls a null computation");
    if (callee->root() == nullptr) return InvalidArgument(callee->name(), " has no root");
  }
  return absl::OkStatus();
}

absl::Status CheckOperands(const Instruction& op) {
  if (const int arity = Arity(op.opcode()); arity != kVariadic) {
    HLOJIT_RETURN_IF_ERROR(CheckOperandCount(op, arity, ""));
  }
  if (PassesValuesOn(op.opcode())) return absl::OkStatus();
  for (int i = 0; i < op.operand_count(); ++i) {
    const Shape& shape = op.operand(i)->shape();
    if (shape.rank() > kMaxRank) return CheckShape(shape);
    if (!shape.is_array()) {
      return InvalidArgument(Name(op.opcode()), " takes arrays, but ", Describe(op, i),
                             shape.is_tuple() ? "\nnote: get-tuple-element takes one out" : "");
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool PassesValuesOn(Opcode opcode) {
  switch (opcode) {
    case kAddDependency:
    case kAfterAll:
    case kAllGatherDone:
    case kAllReduceDone:
    case kAsyncDone:
    case kAsyncStart:
    case kAsyncUpdate:
    case kCall:
    case kCollectivePermuteDone:
    case kConditional:
    case kCopy:
    case kCopyDone:
    case kCopyStart:
    case kCustomCall:
    case kDomain:
    case kFusion:
    case kGetTupleElement:
    case kOptBarrier:
    case kTuple:
    case kWhile:
      return true;
    default:
      return false;
  }
}

Inferred Infer(const Instruction& op) {
  const Row& row = kRows[static_cast<int>(op.opcode())];
  if (!row.has_right_attrs(op.attrs())) {
    return InvalidArgument(Name(op.opcode()), " has the attributes of another op");
  }
  HLOJIT_RETURN_IF_ERROR(CheckOperands(op));
  HLOJIT_RETURN_IF_ERROR(CheckCallees(op));
  return row.rule(op);
}

}  // namespace rules

absl::StatusOr<Shape> InferShape(const Instruction& instruction) {
  HLOJIT_ASSIGN_OR_RETURN(const rules::InferredShape inferred, rules::Infer(instruction));
  return rules::ShapeOf(inferred);
}

bool NeedsDeclaredShape(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case kAllGather:
    case kAllGatherStart:
    case kAsyncStart:
    case kBitcast:
    case kBitcastConvert:
    case kBroadcast:
    case kCollectivePermuteStart:
    case kConstant:
    case kConvert:
    case kCustomCall:
    case kDynamicReshape:
    case kIota:
    case kParameter:
    case kReduceScatter:
    case kReshape:
    case kRng:
    case kRngBitGenerator:
    case kStochasticConvert:
      return true;
    default:
      return false;
  }
}

}  // namespace hlojit
