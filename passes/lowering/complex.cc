// Each computation is rebuilt with the pair (re, im) in place of every complex array. The pairs
// are ordinary tuples, so loops and branches carry them as they are.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/complex_math.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

bool HoldsComplex(const Shape& shape) {
  return IsComplex(shape.type()) || std::ranges::any_of(shape.elements(), HoldsComplex);
}

bool NeedsSplit(const Instruction& op) {
  return op.is(kReal) || op.is(kImag) || HoldsComplex(op.shape()) ||
         std::ranges::any_of(op.operands(), [](const Instruction* operand) {
           return HoldsComplex(operand->shape());
         });
}

Shape PartShape(const Shape& shape) { return shape.WithType(ComponentType(shape.type())); }

Shape SplitShape(const Shape& shape) {
  const auto as_pair = [](const Shape& leaf) -> std::optional<Shape> {
    if (!IsComplex(leaf.type())) return std::nullopt;
    return Shape::Tuple({PartShape(leaf), PartShape(leaf)});
  };
  return MapLeaves(shape, as_pair).value_or(shape);
}

Instruction* Pair(Builder& b, ComplexExpr z) { return b.Tuple({z.re.get(), z.im.get()}); }

// A real array has a zero imaginary part.
ComplexExpr Parts(Builder& b, Instruction* value) {
  const Values parts = Elements(b, value);
  const Expr re(b, parts[0]);
  return {re, parts.size() > 1 ? Expr(b, parts[1]) : re.Like(0)};
}

Instruction* SplitConstant(const Literal& literal, Builder& b) {
  Values leaves;
  for (const Literal& leaf : literal.Leaves()) {
    const int count = IsComplex(leaf.shape().type()) ? 2 : 1;
    for (int k = 0; k < count; ++k) {
      Literal part(PartShape(leaf.shape()));
      for (int64_t i = 0; i < part.shape().element_count(); ++i) {
        part.SetBits(i, leaf.Bits(i * count + k));
      }
      leaves.push_back(b.Constant(part));
    }
  }
  return FromLeaves(b, SplitShape(literal.shape()), leaves);
}

// Of the ops below, the operands and callees are already split, but the shape is not.

Instruction* OnEachPart(const Instruction& op, Builder& b) {
  Values results;
  for (int part : {0, 1}) {
    Values operands;
    for (Instruction* operand : op.operands()) {
      operands.push_back(operand->shape().is_tuple() ? b.GetTupleElement(operand, part) : operand);
    }
    results.push_back(b.OpWithShape(op.opcode(), PartShape(op.shape()), operands, op.attrs()));
  }
  return b.Tuple(results);
}

Instruction* SplitConvert(const Instruction& op, Builder& b) {
  const auto [re, im] = Parts(b, op.operand(0));
  if (op.type() == ElementType::kPred) return ((re != 0) | (im != 0)).get();
  const Expr real = re.Convert(ComponentType(op.type()));
  if (!IsComplex(op.type())) return real.get();
  return Pair(b,
              {real, op.operand(0)->shape().is_tuple() ? im.Convert(real->type()) : real.Like(0)});
}

Instruction* SplitElementwise(const Instruction& op, Builder& b) {
  if (op.is(kSelect)) return OnEachPart(op, b);
  if (op.is(kConvert)) return SplitConvert(op, b);
  if (op.is(kComplex)) return b.Tuple(op.operands());
  std::vector<ComplexExpr> z;
  for (Instruction* operand : op.operands()) z.push_back(Parts(b, operand));
  switch (op.opcode()) {
    case kReal:
      return z[0].re.Convert(op.type()).get();
    case kImag:
      return z[0].im.Convert(op.type()).get();
    case kAbs:
      return Magnitude(z[0]).get();
    case kCompare:
      return Compare(op.attrs<CompareAttrs>().direction, z[0], z[1]).get();
    case kClamp:
      return Pair(b, Op(kMinimum, Op(kMaximum, z[0], z[1]), z[2]));
    default:
      return Pair(b, z.size() == 1 ? Op(op.opcode(), z[0]) : Op(op.opcode(), z[0], z[1]));
  }
}

// A dot or a convolution: one real product for each pair of parts that the operands have.
Instruction* SplitProduct(const Instruction& op, Builder& b) {
  const Shape shape = PartShape(op.shape());
  const Values lhs = Elements(b, op.operand(0));
  const Values rhs = Elements(b, op.operand(1));
  Values sums(2);
  for (size_t i = 0; i < lhs.size(); ++i) {
    for (size_t j = 0; j < rhs.size(); ++j) {
      Instruction* product = b.OpWithShape(
          op.opcode(), shape, {b.Convert(lhs[i], shape.type()), b.Convert(rhs[j], shape.type())},
          op.attrs());
      Instruction*& sum = sums[(i + j) % 2];
      sum = sum == nullptr ? product : b.Op(i + j == 2 ? kSubtract : kAdd, {sum, product});
    }
  }
  return b.Tuple({sums[0], sums[1] != nullptr ? sums[1] : Zeros(b, shape)});
}

// A reduce, reduce-window, scatter or sort takes each part as an array of its own.
Instruction* SplitVariadic(const Instruction& op, Builder& b) {
  const Computation& callee = *op.callee();
  Builder inner = b.NewComputation(callee.name());
  const size_t count = callee.parameters().size();
  // A comparator takes the two elements of each array in turn.
  const size_t group = op.is(kSort) ? 2 : 1;
  Values arguments;
  for (size_t first = 0; first < count; first += group) {
    std::vector<Values> leaves(group);
    for (size_t part = 0; part < callee.parameter(first)->shape().Leaves().size(); ++part) {
      for (size_t k = 0; k < group; ++k) {
        leaves[k].push_back(inner.Parameter(callee.parameter(first + k)->shape().Leaves()[part]));
      }
    }
    for (size_t k = 0; k < group; ++k) {
      arguments.push_back(FromLeaves(inner, callee.parameter(first + k)->shape(), leaves[k]));
    }
  }
  Instruction* root = Apply(inner, callee, arguments);
  inner.Finish(op.is(kSort) ? root : inner.Tuple(Leaves(inner, root)));
  Instruction* results =
      b.Op(op.opcode(), Leaves(b, b.Tuple(op.operands())), op.attrs(), {&inner.computation()});
  return FromLeaves(b, SplitShape(op.shape()), Leaves(b, results));
}

class Splitter {
 public:
  explicit Splitter(Module& module) : module_(module) {}

  absl::Status Run() {
    for (const Computation* original : CalleesFirst({module_.entry()})) {
      HLOJIT_ASSIGN_OR_RETURN(Computation * copy, Rebuild(*original));
      copies_[original] = copy;
    }
    module_.set_entry(copies_[module_.entry()]);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Computation*> Rebuild(const Computation& original) {
    Computation* copy = module_.AddComputation(original.name());
    Values values(original.id_limit());
    for (const Instruction* op : original.PostOrder()) {
      Values operands;
      for (const Instruction* operand : op->operands()) operands.push_back(values[operand->id()]);
      Instruction* clone = copy->AddClone(*op, operands);
      for (int i = 0; i < op->callees().size(); ++i) clone->set_callee(i, copies_[op->callee(i)]);
      HLOJIT_ASSIGN_OR_RETURN(values[op->id()], Split(*op, *clone));
    }
    Instruction* root = values[original.root()->id()];
    Builder b(*root);
    return b.Finish(&original == module_.entry() ? Pack(b, root, original.root()->shape()) : root);
  }

  absl::StatusOr<Instruction*> Split(const Instruction& original, Instruction& op) {
    // Before NeedsSplit, which would read a whole tuple's shape for each of its elements.
    if (op.is(kGetTupleElement) && !HoldsComplex(op.shape())) return &op;
    if (!NeedsSplit(original)) return &op;
    Builder b(op);
    if (op.has(kElementwise)) return SplitElementwise(op, b);
    if (op.has(kMovesData)) return OnEachPart(op, b);
    switch (op.opcode()) {
      case kParameter:
        if (&original.parent() == module_.entry()) return Unpack(b, &op);
        [[fallthrough]];
      case kCall:
      case kConditional:
      case kFusion:
      case kOptBarrier:
      case kTuple:
      case kWhile:
        op.set_shape(SplitShape(op.shape()));
        return &op;
      case kGetTupleElement:
        return b.GetTupleElement(op.operand(0), op.attrs<TupleIndexAttrs>().index);
      case kIota:
        return Pair(b, Parts(b, b.Iota(PartShape(op.shape()), op.attrs<IotaAttrs>().dim)));
      case kConvolution:
      case kDot:
        return SplitProduct(op, b);
      case kReduce:
      case kReduceWindow:
      case kScatter:
      case kSort:
        return SplitVariadic(op, b);
      default:
        return SplitOther(original, op, b);
    }
  }

  absl::StatusOr<Instruction*> SplitOther(const Instruction& original, Instruction& op,
                                          Builder& b) {
    if (op.literal() != nullptr) return SplitConstant(*op.literal(), b);
    if (op.is(kBitcastConvert) && op.type() == original.operand(0)->type()) return op.operand(0);
    if (op.has(kExpanded)) {
      return op.Locate(absl::FailedPreconditionError(absl::StrCat(
          "this ", Name(op.opcode()), " must be expanded before its complex numbers are split")));
    }
    for (int i = 0; i < op.operand_count(); ++i) {
      op.set_operand(i, Pack(b, op.operand(i), original.operand(i)->shape()));
    }
    return Unpack(b, &op);
  }

  // From a value with complex arrays to one with pairs.
  Instruction* Unpack(Builder& b, Instruction* value) {
    if (!HoldsComplex(value->shape())) return value;
    Values parts;
    if (value->shape().is_tuple()) {
      for (Instruction* element : Elements(b, value)) parts.push_back(Unpack(b, element));
    } else {
      Instruction* both = b.BitcastConvert(value, ComponentType(value->type()));
      for (int k : {0, 1}) {
        parts.push_back(
            b.Reshape(b.SliceInDim(both, value->shape().rank(), k, k + 1), value->dims()));
      }
      packed_[{parts[0], parts[1]}] = value;
    }
    return b.Tuple(parts);
  }

  // From a value with pairs to one of `shape`.
  Instruction* Pack(Builder& b, Instruction* value, const Shape& shape) {
    if (!HoldsComplex(shape)) return value;
    Values parts = Elements(b, value);
    if (shape.is_tuple()) {
      for (size_t i = 0; i < parts.size(); ++i) parts[i] = Pack(b, parts[i], shape.elements()[i]);
      return b.Tuple(parts);
    }
    Instruction*& packed = packed_[{parts[0], parts[1]}];
    if (packed != nullptr) return packed;
    DimVector column = shape.dims();
    column.push_back(1);
    for (Instruction*& part : parts) part = b.Reshape(part, column);
    return packed = b.BitcastConvert(b.Concatenate(parts, shape.rank()), shape.type());
  }

  Module& module_;
  absl::flat_hash_map<const Computation*, Computation*> copies_;
  // Lets a value go from one library call to the next without being taken apart.
  absl::flat_hash_map<std::pair<Instruction*, Instruction*>, Instruction*> packed_;
};

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::SplitComplexNumbers(Module& module) {
  const auto is_complex = [](const Instruction& op) {
    return op.is(Opcode::kReal) || op.is(Opcode::kImag) || lowering::HoldsComplex(op.shape());
  };
  if (!lowering::AnyInstruction(module, is_complex)) return false;
  HLOJIT_RETURN_IF_ERROR(lowering::Splitter(module).Run());
  HLOJIT_RETURN_IF_ERROR(RemoveDeadCode(module).status());
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {SkipTuple}).status());
  return true;
}
