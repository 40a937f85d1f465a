// Copies a module, and builds a shadow beside each float value. For `y = multiply(a, b)` the copy
// has y as it was, and next to it whatever the subclass builds from the shadows of a and b, such as
// their product in f64. Loops and branches carry pairs of a value and its shadow. Their conditions
// read only the real values, so both take the same path.
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"

#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Leaves;
using lowering::Values;

constexpr ElementType kWide = ElementType::kF64;

// The floats and complex numbers of `shadow`, and all else of `real`.
Instruction* Merge(Builder& b, Instruction* real, Instruction* shadow) {
  if (!real->shape().is_tuple()) return HasInexact(real->shape()) ? shadow : real;
  Values elements = lowering::Elements(b, real);
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = Merge(b, elements[i], b.GetTupleElement(shadow, i));
  }
  return b.Tuple(elements);
}

}  // namespace

Instruction* ShadowBuilder::CallHost(Builder& b, InstructionSpan operands, const Shape& result,
                                     std::function<void(const CustomCall&)> function) {
  Values wide;
  for (Instruction* x : operands) {
    wide.push_back(IsNarrowFloat(x->type()) ? b.Convert(x, ElementType::kF32) : x);
  }
  const std::string target = absl::StrCat("hlojit.probe.", calls_.size());
  calls_[target] = [function = std::move(function)](const CustomCall& call) {
    function(call);
    return absl::OkStatus();
  };
  return b.OpWithShape(kCustomCall, result, wide, CustomCallAttrs{target, "", true});
}

ShadowBuilder::Pair ShadowBuilder::Unpack(Builder& b, Instruction* packed) {
  Instruction* real = b.GetTupleElement(packed, 0);
  return {real, Merge(b, real, b.GetTupleElement(packed, 1))};
}

Computation* ShadowBuilder::CopyCallee(const Builder& outer, const Computation& callee,
                                       bool is_condition) {
  Builder b = outer.NewComputation(callee.name());
  const Shape& shape = callee.parameter(0)->shape();
  const Pair parameter = Unpack(b, b.Parameter(Shape::Tuple({shape, WithFloats(shape, kWide)})));
  if (is_condition) BeforeTest(b);
  const Pair root = Copy(b, callee, {parameter});
  return b.Finish(is_condition ? root.real : b.Tuple({root.real, root.shadow}));
}

ShadowBuilder::Pair ShadowBuilder::Copy(Builder& b, Step step) {
  const Instruction& op = step.op;
  const auto packed = [&](int i) { return b.Tuple({step.operands[i], step.shadows[i]}); };
  switch (op.opcode()) {
    case kOptBarrier:
      return {step.operands[0], step.shadows[0]};
    case kTuple:
      return {b.Tuple(step.operands), b.Tuple(step.shadows)};
    case kGetTupleElement: {
      const int64_t index = op.attrs<TupleIndexAttrs>().index;
      return {b.GetTupleElement(step.operands[0], index),
              b.GetTupleElement(step.shadows[0], index)};
    }
    case kWhile: {
      BeforeLoop(b, op);
      Computation* condition = CopyCallee(b, *op.callee(1), /*is_condition=*/true);
      Instruction* loop = b.While(condition, CopyCallee(b, *op.callee(0), false), packed(0));
      AfterLoop(b);
      return Unpack(b, loop);
    }
    case kConditional: {
      Values operands = {step.operands[0]};
      std::vector<Computation*> branches;
      for (int i = 1; i < op.operand_count(); ++i) {
        operands.push_back(packed(i));
        branches.push_back(CopyCallee(b, *op.callee(i - 1), false));
      }
      return Unpack(b, b.Op(kConditional, operands, {}, branches));
    }
    default:
      if (step.result == nullptr) step.result = simulator_->Apply(b, op, step.operands);
      if (!HasInexact(op.shape())) return {step.result, step.result};
      return {step.result, Merge(b, step.result, BuildShadow(b, step))};
  }
}

ShadowBuilder::Pair ShadowBuilder::Copy(Builder& b, const Computation& computation,
                                        std::vector<Pair> parameters) {
  std::vector<Pair> copies(computation.id_limit());
  for (const Instruction* op : computation.PostOrder()) {
    if (op->is(kParameter)) {
      copies[op->id()] = parameters[op->attrs<ParameterAttrs>().number];
      continue;
    }
    Step step{*op};
    for (const Instruction* operand : op->operands()) {
      step.operands.push_back(copies[operand->id()].real);
      step.shadows.push_back(copies[operand->id()].shadow);
    }
    copies[op->id()] = Copy(b, std::move(step));
  }
  return copies[computation.root()->id()];
}

void ShadowBuilder::CopyEntry(Module& module) {
  Computation& entry = *module.entry();
  // Only floats can be watched.
  Builder original(entry);
  Values results = Leaves(original, entry.root());
  for (Instruction*& x : results) x = original.BitcastConvert(x, ComponentType(x->type()));
  original.Finish(original.Tuple(results));

  BeforeEntry(module);
  Builder b(*module.AddComputation(entry.name()));
  std::vector<Pair> parameters;
  for (const Instruction* op : entry.parameters()) {
    Instruction* given = b.computation().AddClone(*op, {});
    Instruction* real = simulator_->RoundResult(b, *op, given);
    parameters.push_back(Copy(b, {*op, {given}, {given}, real}));
  }
  const Pair root = Copy(b, entry, parameters);
  for (int i = 0; i < std::ssize(results); ++i) {
    if (!IsFloat(results[i]->type())) continue;
    OnResult(b, i, *results[i], b.GetTupleElement(root.real, i), b.GetTupleElement(root.shadow, i));
  }
  module.set_entry(b.Finish(b.Tuple({})));
  module.RemoveDeadComputations();
}

absl::Status ShadowBuilder::Run(const Module& module, absl::Span<const Literal> arguments,
                                const DiagnoseOptions& options) {
  HLOJIT_ASSIGN_OR_RETURN(simulator_, Simulator::Create(options.simulate));
  calls_ = options.compile.custom_calls;
  Module copy = module.Clone();
  CopyEntry(copy);
  CompileOptions compile = options.compile;
  compile.custom_calls = std::move(calls_);
  compile.donations.emplace();
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(copy, compile));
  return executable.Run(arguments, options.run).status();
}

}  // namespace hlojit
