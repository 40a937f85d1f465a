#include "hlojit/tools/lab/retype.h"

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/pipeline.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::FromLeaves;
using lowering::Leaves;
using lowering::Values;

bool HasLeaf(const Shape& shape, bool (*is_wanted)(ElementType)) {
  return is_wanted(shape.type()) ||
         absl::c_any_of(shape.elements(), [&](const Shape& s) { return HasLeaf(s, is_wanted); });
}

Computation* RetypedCallee(const Builder& outer, const Computation& callee, ElementType type) {
  Builder b = outer.NewComputation(callee.name());
  Values copies(callee.id_limit());
  for (const Instruction* parameter : callee.parameters()) {
    copies[parameter->id()] = b.Parameter(WithFloats(parameter->shape(), type), parameter->name());
  }
  for (const Instruction* op : callee.PostOrder()) {
    if (op->is(kParameter)) continue;
    Values operands;
    for (const Instruction* operand : op->operands()) operands.push_back(copies[operand->id()]);
    copies[op->id()] = Retyped(b, *op, operands, type);
  }
  return b.Finish(copies[callee.root()->id()]);
}

}  // namespace

absl::StatusOr<Module> Inlined(const Module& module) {
  HLOJIT_RETURN_IF_ERROR(Verify(module));
  Module copy = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunPasses(copy, {"bitcasts", "canonicalize", "inline"}));
  return copy;
}

absl::Status RewriteArrayOps(Module& module, const Rule& rule) {
  std::vector<Computation*> computations = {module.entry()};
  for (size_t i = 0; i < computations.size(); ++i) {
    for (const Instruction* op : computations[i]->PostOrder()) {
      if (!op->is(kWhile) && !op->is(kConditional) && !op->is(kScan)) continue;
      for (Computation* callee : op->callees()) {
        if (!absl::c_linear_search(computations, callee)) computations.push_back(callee);
      }
    }
  }
  for (Computation* computation : computations) {
    HLOJIT_RETURN_IF_ERROR(RewriteOnce(*computation, {rule}).status());
  }
  module.RemoveDeadComputations();
  return absl::OkStatus();
}

bool HasFloats(const Shape& shape) { return HasLeaf(shape, IsFloat); }

bool HasInexact(const Shape& shape) { return HasFloats(shape) || HasLeaf(shape, IsComplex); }

Shape Widened(const Shape& shape) {
  const auto widen = [](const Shape& leaf) {
    return IsComplex(leaf.type()) ? std::optional(leaf.WithType(ElementType::kC128)) : std::nullopt;
  };
  return WithFloats(lowering::MapLeaves(shape, widen).value_or(shape), ElementType::kF64);
}

Shape WithFloats(const Shape& shape, ElementType type) {
  const auto retype = [&](const Shape& leaf) {
    return IsFloat(leaf.type()) ? std::optional(leaf.WithType(type)) : std::nullopt;
  };
  return lowering::MapLeaves(shape, retype).value_or(shape);
}

Instruction* BeforeWidening(Instruction* value) {
  while (value->is(kConvert) && IsFloat(value->operand(0)->type()) &&
         HoldsExactly(value->operand(0)->type(), value->type())) {
    value = value->operand(0);
  }
  return value;
}

Instruction* ConvertFloats(Builder& b, Instruction* value, ElementType type) {
  const Shape shape = WithFloats(value->shape(), type);
  if (shape == value->shape()) return value;
  return FromLeaves(b, shape, Leaves(b, BeforeWidening(value)));
}

bool CanRetype(const Instruction& op) {
  const auto is_complex = [](const Instruction* x) { return HasLeaf(x->shape(), IsComplex); };
  return !op.is(kBitcastConvert) && !op.is(kCustomCall) && !op.is(kConstant) &&
         !op.is(kParameter) && !op.is(kRngBitGenerator) && !op.is(kStochasticConvert) &&
         !is_complex(&op) && absl::c_none_of(op.operands(), is_complex);
}

Instruction* Retyped(Builder& b, const Instruction& op, InstructionSpan operands,
                     ElementType type) {
  Values converted;
  for (int i = 0; i < op.operand_count(); ++i) {
    converted.push_back(CanRetype(op)
                            ? ConvertFloats(b, operands[i], type)
                            : FromLeaves(b, op.operand(i)->shape(), Leaves(b, operands[i])));
  }
  Instruction* copy = b.computation().AddClone(op, converted);
  if (!CanRetype(op)) return ConvertFloats(b, copy, type);
  copy->set_shape(WithFloats(op.shape(), type));
  for (int i = 0; i < std::ssize(op.callees()); ++i) {
    copy->set_callee(i, RetypedCallee(b, *op.callee(i), type));
  }
  return copy;
}

bool IsFloatSum(const Instruction& op) {
  if (!IsFloat(op.type())) return false;
  if (IsProduct(op)) return IsFloat(op.operand(0)->type()) && IsFloat(op.operand(1)->type());
  return (op.is(kReduce) || op.is(kReduceWindow)) && PlainBinaryOp(*op.callee()) == kAdd;
}

Instruction* AsMatrices(Builder& b, const Instruction& dot, int side, Instruction* operand) {
  const auto& attrs = dot.attrs<DotAttrs>();
  const DimVector& batch = side == 0 ? attrs.lhs_batch : attrs.rhs_batch;
  const DimVector& contracted = side == 0 ? attrs.lhs_contracting : attrs.rhs_contracting;
  DimVector order, sizes;
  for (const DimVector& dims :
       {batch, OtherDims(operand->shape().rank(), batch, contracted), contracted}) {
    order.insert(order.end(), dims.begin(), dims.end());
    sizes.push_back(Product(Pick(operand->dims(), dims)));
  }
  return b.Reshape(b.Transpose(operand, order), sizes);
}

}  // namespace hlojit
