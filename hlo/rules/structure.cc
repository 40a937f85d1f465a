// Shape rules of tuples, control flow, and the ops that only pass values on.

#include <algorithm>
#include <utility>
#include <vector>

#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

// `callee` takes exactly the `count` operands that start at `first`.
absl::Status CheckArguments(const Instruction& op, const Computation& callee, int first,
                            int count) {
  if (callee.parameters().size() != count) {
    return InvalidArgument(Name(op.opcode()), " passes ", count,
                           count == 1 ? " argument to " : " arguments to ", callee.name(),
                           ", which takes ", callee.parameters().size());
  }
  for (int i = 0; i < count; ++i) {
    const Shape& taken = callee.parameter(i)->shape();
    if (taken != op.operand(first + i)->shape()) {
      return InvalidArgument("parameter ", i, " of ", callee.name(), " is ", taken.ToString(),
                             ", but ", Describe(op, first + i));
    }
  }
  return absl::OkStatus();
}

std::vector<Shape> OperandShapes(const Instruction& op) {
  std::vector<Shape> shapes;
  shapes.reserve(op.operand_count());
  for (const Instruction* operand : op.operands()) shapes.push_back(operand->shape());
  return shapes;
}

// An op that starts work gives (what it reads, what it will produce, any context).
Inferred CheckStarted(const Instruction& op, const Shape& input, const Shape& output) {
  const std::vector<Shape>& parts = op.shape().elements();
  if (parts.size() >= 2 && parts[0] == input && parts[1] == output) return &op.shape();
  return InvalidArgument(Name(op.opcode()), " gives a tuple that begins with ", input.ToString(),
                         " and ", output.ToString(), ", but is declared as ",
                         op.shape().ToString());
}

// Element `part` of what the op's operand, which started the work, gives.
Inferred FinishedPart(const Instruction& op, int part) {
  const std::vector<Shape>& parts = op.operand(0)->shape().elements();
  if (parts.size() >= 2) return &parts[part];
  return InvalidArgument(Name(op.opcode()), " takes the tuple that its start gives, but ",
                         Describe(op, 0));
}

// all-gather and reduce-scatter multiply or divide one dimension by the size of a group.
absl::StatusOr<Shape> ResizedByGroup(const Instruction& op, const Shape& declared) {
  const DimVector& along = op.attrs<CollectiveAttrs>().dims;
  const std::vector<Shape> results = declared.Leaves();
  std::vector<Shape> shapes = OperandShapes(op);
  for (size_t i = 0; i < std::min(shapes.size(), results.size()); ++i) {
    HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, along, shapes[i].rank()));
    if (results[i].rank() != shapes[i].rank()) continue;
    DimVector dims = shapes[i].dims();
    int64_t part = dims[along[0]];
    int64_t whole = results[i].dim(along[0]);
    if (op.is(Opcode::kReduceScatter)) std::swap(part, whole);
    if (part > 0 && whole > 0 && whole % part == 0) dims[along[0]] = results[i].dim(along[0]);
    shapes[i] = shapes[i].WithDims(dims);
  }
  return ArrayOrTuple(std::move(shapes));
}

}  // namespace

Inferred InferDeclared(const Instruction& op) { return &op.shape(); }

Inferred InferIdentity(const Instruction& op) { return &op.operand(0)->shape(); }

Inferred InferConstant(const Instruction& op) {
  return op.literal() != nullptr ? &op.literal()->shape() : &op.shape();
}

Inferred InferTuple(const Instruction& op) {
  const auto is_current = [](const Shape& declared, const Instruction* operand) {
    return declared == operand->shape() && !declared.has_dynamic_dims() &&
           !operand->shape().has_dynamic_dims();
  };
  if (op.shape().is_tuple() &&
      std::ranges::equal(op.shape().elements(), op.operands(), is_current)) {
    return &op.shape();
  }
  return Shape::Tuple(OperandShapes(op));
}

Inferred InferGetTupleElement(const Instruction& op) {
  const Shape& tuple = op.operand(0)->shape();
  const int64_t index = op.attrs<TupleIndexAttrs>().index;
  if (!tuple.is_tuple()) {
    return InvalidArgument("get-tuple-element takes a tuple, but ", Describe(op, 0));
  }
  if (index < 0 || index >= tuple.elements().size()) {
    return InvalidArgument("index=", index, " is out of range: ", Describe(op, 0));
  }
  return &tuple.elements()[index];
}

Inferred InferCall(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckArguments(op, *op.callee(), 0, op.operand_count()));
  return &op.callee()->root()->shape();
}

Inferred InferWhile(const Instruction& op) {
  const Computation& body = *op.callee(0);
  const Computation& condition = *op.callee(1);
  HLOJIT_RETURN_IF_ERROR(CheckArguments(op, condition, 0, 1));
  HLOJIT_RETURN_IF_ERROR(CheckReturnsPred(op, condition));
  HLOJIT_RETURN_IF_ERROR(CheckArguments(op, body, 0, 1));
  if (body.root()->shape() != op.operand(0)->shape()) {
    return InvalidArgument("a loop keeps the shape of its state, but ", Describe(op, 0), " and ",
                           body.name(), " returns ", body.root()->shape().ToString());
  }
  return &body.root()->shape();
}

Inferred InferConditional(const Instruction& op) {
  const int branches = static_cast<int>(op.callees().size());
  if (branches == 0) return InvalidArgument("conditional needs at least one branch");
  HLOJIT_RETURN_IF_ERROR(
      CheckOperandCount(op, branches + 1, " here, the choice and one for each branch"));
  const Shape& choice = op.operand(0)->shape();
  if (choice != Shape(ElementType::kS32) &&
      (choice != Shape(ElementType::kPred) || branches != 2)) {
    return InvalidArgument("conditional chooses by s32[], or between two branches by pred[], but ",
                           Describe(op, 0));
  }
  const Shape& result = op.callee(0)->root()->shape();
  for (int i = 0; i < branches; ++i) {
    const Computation& branch = *op.callee(i);
    HLOJIT_RETURN_IF_ERROR(CheckArguments(op, branch, i + 1, 1));
    if (branch.root()->shape() != result) {
      return InvalidArgument("the branches of conditional differ: ", op.callee(0)->name(),
                             " returns ", result.ToString(), ", ", branch.name(), " returns ",
                             branch.root()->shape().ToString());
    }
  }
  return &result;
}

Inferred InferAfterAll(const Instruction&) { return Shape(ElementType::kToken); }

Inferred InferAsyncStart(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(InferCall(op).status());
  return CheckStarted(op, Shape::Tuple(OperandShapes(op)), op.callee()->root()->shape());
}

Inferred InferAsyncDone(const Instruction& op) { return FinishedPart(op, 1); }

Inferred InferCopyStart(const Instruction& op) {
  const Shape& operand = op.operand(0)->shape();
  return Shape::Tuple({operand, operand, Shape(ElementType::kU32)});
}

Inferred InferCopyDone(const Instruction& op) { return FinishedPart(op, 0); }

Inferred InferCollective(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckMinOperandCount(op, 1));
  if (!op.callees().empty()) HLOJIT_RETURN_IF_ERROR(CheckReducer(op, *op.callee(), 1).status());
  Shape operands = ArrayOrTuple(OperandShapes(op));
  const DimVector& dims = op.attrs<CollectiveAttrs>().dims;
  switch (op.opcode()) {
    case Opcode::kAllGather:
    case Opcode::kReduceScatter:
      return ResizedByGroup(op, op.shape());
    case Opcode::kAllGatherStart: {
      const std::vector<Shape>& parts = op.shape().elements();
      HLOJIT_ASSIGN_OR_RETURN(const Shape gathered,
                              ResizedByGroup(op, parts.size() > 1 ? parts[1] : operands));
      return CheckStarted(op, operands, gathered);
    }
    case Opcode::kCollectivePermuteStart:
      return CheckStarted(op, operands, operands);
    case Opcode::kAllToAll:
      if (dims.empty()) return Shape::Tuple(OperandShapes(op));
      HLOJIT_RETURN_IF_ERROR(CheckOperandCount(op, 1, " if it splits a dimension"));
      HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, dims, operands.rank()));
      return operands;
    default:
      return operands;
  }
}

Inferred InferCollectiveDone(const Instruction& op) {
  return op.is(Opcode::kAllReduceDone) ? InferIdentity(op) : FinishedPart(op, 1);
}

Inferred InferDeviceId(const Instruction&) { return Shape(ElementType::kU32); }

}  // namespace hlojit::rules
