// Loops, branches, tuples and constants.
#include <algorithm>

#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

// A computation whose one parameter is a tuple: the region's arguments, and then the captures.
class OpenRegion {
 public:
  OpenRegion(OpContext& c, int index, std::string name, InstructionSpan state, Captures& captures)
      : scope_{c.b.NewComputation(std::move(name)), &c.scope, &captures} {
    scope_.tuple = scope_.builder.Parameter(Shape(), "state");
    scope_.tuple->set_origin(
        std::make_shared<Origin>(Origin{"", c.op.range, MetadataOf(c.op.location)}));
    std::vector<Instruction*> arguments;
    for (const Instruction* member : state) arguments.push_back(Member(arguments.size(), *member));
    results_ = c.converter.ConvertRegion(c.op, c.op.regions[index], scope_, arguments);
  }

  // `tuple` is what the op will pass, which is known only once all its regions are converted.
  Computation* Finish(const Instruction& tuple) {
    scope_.tuple->set_shape(tuple.shape());
    return scope_.builder.Finish(Packed(scope_.builder, results_));
  }

  // A loop's body also hands the captures on to the next trip.
  Computation* FinishBody(const Instruction& tuple) {
    for (int64_t i = scope_.captures->first; i < tuple.operand_count(); ++i) {
      results_.push_back(Member(i, *tuple.operand(i)));
    }
    results_ = {scope_.builder.Tuple(results_)};
    return Finish(tuple);
  }

 private:
  Instruction* Member(int64_t i, const Instruction& like) {
    Instruction* member = scope_.builder.OpWithShape(kGetTupleElement, like.shape(), {scope_.tuple},
                                                     TupleIndexAttrs{i});
    member->set_origin(scope_.tuple->origin());
    return member;
  }

  Scope scope_;
  std::vector<Instruction*> results_;
};

Instruction* FirstMembers(Builder& b, Instruction* tuple, int64_t count) {
  if (count > 1 && count == tuple->shape().elements().size()) return tuple;
  std::vector<Instruction*> members;
  for (int64_t i = 0; i < count; ++i) members.push_back(b.GetTupleElement(tuple, i));
  return Packed(b, members);
}

}  // namespace

Instruction* Conditional(OpContext& c) {
  const int64_t count = std::ssize(c.op.regions);
  const bool is_if = c.op.row->name == "if";
  const Shape choice(is_if ? ElementType::kPred : ElementType::kS32);
  if (is_if ? count != 2 : count == 0) return c.Fail("this op cannot have ", count, " branches");
  if (c.operand(0)->shape() != choice) {
    return c.Fail("this op chooses by ", choice.ToString(), ", not ",
                  c.operand(0)->shape().ToString());
  }
  // The other branches may be for other platforms, or make no sense at these sizes.
  if (const Literal* known =
          c.converter.specializes() ? c.converter.Known(*c.operand(0)) : nullptr) {
    const uint64_t taken =
        is_if ? 1 - known->Bits(0) : std::min<uint64_t>(known->Bits(0), count - 1);
    const std::vector<Instruction*> results =
        c.converter.ConvertRegion(c.op, c.op.regions[taken], c.scope, {});
    return c.ok() ? Packed(c.b, results) : nullptr;
  }
  std::vector<Computation*> branches;
  std::vector<Instruction*> arguments;
  for (int i = 0; i < count; ++i) {
    Captures captures;
    OpenRegion branch(c, i, "branch", {}, captures);
    if (!c.ok()) return nullptr;
    arguments.push_back(c.b.Tuple(captures.values));
    branches.push_back(branch.Finish(*arguments.back()));
  }
  return c.b.Conditional(c.operand(0), branches, arguments);
}

Instruction* While(OpContext& c) {
  if (c.op.regions.size() != 2) return c.Fail("while needs a condition and a body");
  Captures captures = {.first = c.operand_count()};
  OpenRegion condition(c, 0, "condition", c.operands(), captures);
  OpenRegion body(c, 1, "body", c.operands(), captures);
  if (!c.ok()) return nullptr;
  std::vector<Instruction*> state(c.operands().begin(), c.operands().end());
  state.insert(state.end(), captures.values.begin(), captures.values.end());
  Instruction* init = c.b.Tuple(state);
  Instruction* loop = c.b.While(condition.Finish(*init), body.FinishBody(*init), init);
  return FirstMembers(c.b, loop, c.operand_count());
}

// The work is done at the start, and a future is the tuple of its results.
Instruction* AsyncStart(OpContext& c) {
  if (c.op.regions.size() != 1) return c.Fail("async_start needs one region");
  const std::vector<Instruction*> results =
      c.converter.ConvertRegion(c.op, c.op.regions[0], c.scope, c.operands());
  return c.ok() ? c.b.Tuple(results) : nullptr;
}

Instruction* AsyncDone(OpContext& c) {
  if (c.operand_count() != 1) return c.Fail("async_done takes one future");
  return FirstMembers(c.b, c.operand(0), std::ssize(c.operand(0)->shape().elements()));
}

Instruction* GetTupleElement(OpContext& c) {
  return c.b.Op(kGetTupleElement, c.operands(), TupleIndexAttrs{c.Int("index")});
}

Instruction* OptimizationBarrier(OpContext& c) {
  return c.b.Op(kOptBarrier, {Packed(c.b, c.operands())});
}

Instruction* Constant(OpContext& c) {
  const auto& [shape, value] = c.Get<Tensor>("value", "a tensor");
  if (!c.ok()) return nullptr;
  if (!value) return c.b.OpWithShape(kConstant, shape, {}, ConstantAttrs{});
  Instruction* constant = c.b.Constant(*value);
  return value->shape().is_scalar() ? c.b.Broadcast(constant, shape.dims()) : constant;
}

Instruction* Identity(OpContext& c) { return Packed(c.b, c.operands()); }

Instruction* Ignored(OpContext&) { return nullptr; }

}  // namespace hlojit::stablehlo
