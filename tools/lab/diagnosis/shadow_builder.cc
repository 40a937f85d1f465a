// Copies a module, and builds a shadow beside each float value. For `y = multiply(a, b)` the copy
// has y as it was, and next to it whatever the subclass builds from the shadows of a and b, such as
// their product in f64. Loops and branches pass values and shadows on in one flat tuple. Their
// conditions read only the real values, so both take the same path.
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"

#include <utility>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Leaves;
using lowering::Values;

constexpr ElementType kCount = ElementType::kS64;
constexpr Instruction* Shadowed::* kParts[] = {&Shadowed::real, &Shadowed::shadow, &Shadowed::low};

// Appends the bodies and branches that `op` runs, at any depth.
void ListInside(const Instruction& op, std::vector<const Computation*>& inside) {
  if (!op.is(kWhile) && !op.is(kConditional)) return;
  for (const Computation* callee : op.is(kWhile) ? op.callees().first(1) : op.callees()) {
    inside.push_back(callee);
    for (const Instruction* inner : callee->PostOrder()) ListInside(*inner, inside);
  }
}

ShadowedArrays WithoutShadows(InstructionSpan arrays) {
  ShadowedArrays bare;
  for (Instruction* array : arrays) bare.push_back({array});
  return bare;
}

}  // namespace

bool IsDecision(const Instruction& op) {
  return (op.is(kCompare) || op.is(kConvert)) && IsFloat(op.operand(0)->type()) &&
         !IsFloat(op.type());
}

bool IsInvariant(const Instruction& loop, int64_t slot) {
  const Instruction& root = *loop.callee(0)->root();
  if (!root.is(kTuple)) return false;
  const Instruction& next = *root.operand(slot);
  return next.is(kGetTupleElement) && next.operand(0)->is(kParameter) &&
         next.attrs<TupleIndexAttrs>().index == slot;
}

Instruction* ShadowBuilder::CallHost(Builder& b, InstructionSpan operands, const Shape& result,
                                     std::function<void(const CustomCall&)> function) {
  const std::string target = absl::StrCat("hlojit.probe.", calls_->size());
  (*calls_)[target] = [function = std::move(function)](const CustomCall& call) {
    function(call);
    return absl::OkStatus();
  };
  return b.OpWithShape(kCustomCall, result, operands,
                       CustomCallAttrs{.target = target, .has_side_effect = result == Shape()});
}

void ShadowBuilder::Notify(Builder& b, InstructionSpan operands,
                           std::function<void(const CustomCall&)> function) {
  CallHost(b, operands, Shape(), std::move(function));
}

void ShadowBuilder::If(Expr condition, Computation* then, InstructionSpan operands) {
  Builder& b = condition.builder();
  Builder otherwise = b.NewComputation("nothing");
  b.Conditional(condition.get(), then, b.Tuple(operands),
                otherwise.Finish(otherwise.Parameter(Shape())), b.Tuple({}));
}

Expr ShadowBuilder::Tick(Builder& b, int64_t ticks) {
  return Expr(b, progress_.clock) + std::exchange(progress_.ticks, progress_.ticks + ticks);
}

Values ShadowBuilder::Pack(Builder& b, const ShadowedArrays& arrays, const Inside& inside) {
  Values packed;
  for (const Shadowed& x : arrays) {
    for (const auto part : kParts) {
      if (x.*part != nullptr) packed.push_back(x.*part);
    }
  }
  packed.push_back(Tick(b, 0).get());
  packed.insert(packed.end(), progress_.trips.begin(), progress_.trips.end());
  for (const Computation* computation : inside) {
    Instruction* runs = progress_.runs[computation];
    packed.push_back(runs != nullptr ? runs : b.Scalar(kCount, 0));
  }
  return packed;
}

// Reads what Pack has made of arrays that have the same parts as `like`.
ShadowedArrays ShadowBuilder::Unpack(Builder& b, Instruction* tuple, ShadowedArrays like,
                                     const Inside& inside) {
  int64_t next = 0;
  for (Shadowed& x : like) {
    for (const auto part : kParts) {
      if (x.*part != nullptr) x.*part = b.GetTupleElement(tuple, next++);
    }
  }
  progress_.clock = b.GetTupleElement(tuple, next++);
  progress_.ticks = 0;
  for (Instruction*& trip : progress_.trips) trip = b.GetTupleElement(tuple, next++);
  for (const Computation* computation : inside) {
    progress_.runs[computation] = b.GetTupleElement(tuple, next++);
  }
  return like;
}

ShadowedArrays ShadowBuilder::CopyLoop(Builder& b, const Instruction& loop, ShadowedArrays state) {
  Inside inside;
  ListInside(loop, inside);
  const auto add_missing_parts = [&](Builder& builder, ShadowedArrays& arrays) {
    for (int i = 0; i < std::ssize(arrays); ++i) {
      if (arrays[i].shadow != nullptr && !IsInvariant(loop, i)) AddMissingParts(builder, arrays[i]);
    }
  };
  add_missing_parts(b, state);
  progress_.trips.push_back(b.Scalar(kCount, 0));
  Instruction* initial = b.Tuple(Pack(b, state, inside));
  Progress outer = std::exchange(progress_, {progress_.trips});

  Builder test = b.NewComputation(loop.callee(1)->name());
  const bool was_in_condition = std::exchange(is_in_condition_, true);
  const ShadowedArrays tested = Unpack(test, test.Parameter(initial->shape()), state, inside);
  test.Finish(Copy(test, *loop.callee(1), {tested})[0].real);
  is_in_condition_ = was_in_condition;

  Builder body = b.NewComputation(loop.callee(0)->name());
  ShadowedArrays next =
      Copy(body, *loop.callee(0), {Unpack(body, body.Parameter(initial->shape()), state, inside)});
  add_missing_parts(body, next);
  progress_.trips.back() = body.Add(progress_.trips.back(), 1);
  body.Finish(body.Tuple(Pack(body, next, inside)));

  progress_ = std::move(outer);
  state = Unpack(b, b.While(&test.computation(), &body.computation(), initial), state, inside);
  progress_.trips.pop_back();
  return state;
}

ShadowedArrays ShadowBuilder::CopyBranches(Builder& b, const Instruction& conditional,
                                           absl::Span<const ShadowedArrays> operands) {
  Inside inside;
  ListInside(conditional, inside);
  Values arguments = {operands[0][0].real};
  std::vector<Computation*> branches;
  ShadowedArrays results;
  for (const Computation* original : conditional.callees()) {
    const ShadowedArrays& argument = operands[arguments.size()];
    arguments.push_back(b.Tuple(Pack(b, argument, inside)));
    Progress outer = std::exchange(progress_, {progress_.trips});
    Builder branch = b.NewComputation(original->name());
    Instruction* parameter = branch.Parameter(arguments.back()->shape());
    results = Copy(branch, *original, {Unpack(branch, parameter, argument, inside)});
    for (Shadowed& x : results) {
      if (x.shadow != nullptr) AddMissingParts(branch, x);
    }
    branches.push_back(branch.Finish(branch.Tuple(Pack(branch, results, inside))));
    progress_ = std::move(outer);
  }
  return Unpack(b, b.Op(kConditional, arguments, {}, branches), results, inside);
}

ShadowedArrays ShadowBuilder::CopyOp(Builder& b, const Instruction& op, ShadowedArrays operands) {
  const Values leaves = Reals(operands);
  Instruction* real = nullptr;
  if (op.is(kParameter)) {
    real = simulator_->RoundResult(b, op, lowering::FromLeaves(b, op.shape(), leaves));
  } else {
    const Instruction* tuple = lowering::FromLeaves(b, TupleOfShapes(op.operands()), leaves);
    real = simulator_->Apply(b, op, tuple->operands());
  }
  ShadowStep step = {op, std::move(operands), WithoutShadows(Leaves(b, real))};
  if (HasInexact(op.shape()) || IsDecision(op)) AddShadows(b, step);
  return std::move(step.results);
}

ShadowedArrays ShadowBuilder::Copy(Builder& b, const Computation& computation,
                                   std::vector<ShadowedArrays> parameters) {
  std::vector<ShadowedArrays> copies(computation.id_limit());
  for (const Instruction* op : computation.PostOrder()) {
    ShadowedArrays& copy = copies[op->id()];
    if (op->is(kParameter)) {
      copy = std::move(parameters[op->attrs<ParameterAttrs>().number]);
    } else if (op->is(kGetTupleElement)) {
      const int skipped = op->operand(0)->shape().LeavesBefore(op->attrs<TupleIndexAttrs>().index);
      const auto first = copies[op->operand(0)->id()].begin() + skipped;
      copy.assign(first, first + std::ssize(op->shape().Leaves()));
    } else if (op->is(kConditional)) {
      std::vector<ShadowedArrays> operands;
      for (const Instruction* operand : op->operands()) operands.push_back(copies[operand->id()]);
      copy = CopyBranches(b, *op, operands);
    } else {
      for (const Instruction* operand : op->operands()) {
        copy.insert(copy.end(), copies[operand->id()].begin(), copies[operand->id()].end());
      }
      if (op->is(kTuple) || op->is(kOptBarrier)) continue;
      copy = op->is(kWhile) ? CopyLoop(b, *op, std::move(copy)) : CopyOp(b, *op, std::move(copy));
    }
  }
  if (&computation != computation.parent().entry()) AfterCallee(b, computation);
  if (const auto runs = progress_.runs.find(&computation); runs != progress_.runs.end()) {
    runs->second = b.Add(runs->second, 1);
  }
  return std::move(copies[computation.root()->id()]);
}

Computation* ShadowBuilder::CopyEntry(Module& module) {
  const Computation& entry = *module.entry();
  Builder b(*module.AddComputation(entry.name()));
  progress_.clock = b.Scalar(kCount, 0);
  std::vector<ShadowedArrays> parameters;
  for (const Instruction* op : entry.parameters()) {
    parameters.push_back(
        CopyOp(b, *op, WithoutShadows(Leaves(b, b.computation().AddClone(*op, {})))));
  }
  const ShadowedArrays results = Copy(b, entry, std::move(parameters));
  for (int i = 0; i < std::ssize(results); ++i) {
    if (results[i].shadow != nullptr) OnResult(b, i, results[i]);
  }
  AfterEntry(b);
  return b.Finish(b.Tuple({}));
}

absl::Status ShadowBuilder::Run(Subject& subject, const std::string& purpose) {
  HLOJIT_ASSIGN_OR_RETURN(simulator_, Simulator::Create(subject.options().simulate));
  return subject.Run(purpose, TakesSamePath(), [&](Module& module, CustomCalls& calls) {
    calls_ = &calls;
    return CopyEntry(module);
  });
}

}  // namespace hlojit
