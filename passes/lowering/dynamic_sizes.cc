// Follows run-time sizes through a module. Within a computation they come from the operands; into
// and out of a loop or a branch, they pass where the shape is declared dynamic.
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/dynamic_ops.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

bool IsSizeOp(const Instruction& op) {
  return op.is(kSetDimensionSize) || op.is(kGetDimensionSize) || op.is(kDynamicReshape);
}

bool IsControlFlow(const Instruction& op) { return op.is(kWhile) || op.is(kConditional); }

bool IsDynamic(const Sizes& sizes) { return std::ranges::count(sizes, nullptr) < sizes.size(); }

int64_t DimCount(const Shape& shape) {
  int64_t count = shape.rank();
  for (const Shape& element : shape.elements()) count += DimCount(element);
  return count;
}

// (value, (every size)), whose shape follows from the value's alone.
Instruction* Bundle(Builder& b, const SizedValue& sized) {
  Values sizes;
  for (const Shape& leaf : sized.value->shape().Leaves()) {
    for (int64_t bound : leaf.dims()) {
      Instruction* size = sized.sizes[sizes.size()];
      sizes.push_back(size != nullptr ? size : b.Scalar(ElementType::kS32, bound));
    }
  }
  return b.Tuple({sized.value, b.Tuple(sizes)});
}

Shape BundleShape(const Shape& shape) {
  return Shape::Tuple(
      {shape, Shape::Tuple(std::vector(DimCount(shape), Shape(ElementType::kS32)))});
}

SizedValue Unbundle(Builder& b, Instruction* bundle, const Shape& declared) {
  const Values parts = Elements(b, bundle);
  Sizes sizes;
  for (const Shape& leaf : declared.Leaves()) {
    for (int64_t d = 0; d < leaf.rank(); ++d) {
      sizes.push_back(leaf.is_dynamic(d) ? b.GetTupleElement(parts[1], sizes.size()) : nullptr);
    }
  }
  return {parts[0], sizes};
}

class SizeTracker {
 public:
  absl::Status Track(Computation& computation) {
    for (Instruction* op : computation.PostOrder()) {
      const auto is_dynamic = [&](const Instruction* operand) { return sizes_.contains(operand); };
      if (!IsSizeOp(*op) && !IsControlFlow(*op) &&
          std::ranges::none_of(op->operands(), is_dynamic)) {
        continue;
      }
      Builder b(*op);
      const int first_new = computation.id_limit();
      HLOJIT_ASSIGN_OR_RETURN(SizedValue result, Pad(*op, b));
      if (result.value != op) {
        // An older value keeps the sizes that it has.
        if (result.value->id() < first_new) {
          result.value = b.OpWithShape(kReshape, op->shape(), {result.value});
        }
        op->ReplaceUsesWith(result.value);
        op->Discard(first_new);
      }
      Record(result);
    }
    return absl::OkStatus();
  }

  SizedValue Sized(Instruction* value) const {
    const auto found = sizes_.find(value);
    return {value, found != sizes_.end() ? found->second : Sizes(DimCount(value->shape()))};
  }

 private:
  void Record(const SizedValue& sized) {
    if (IsDynamic(sized.sizes)) sizes_[sized.value] = sized.sizes;
  }

  absl::StatusOr<SizedValue> Pad(Instruction& op, Builder& b) {
    if (IsControlFlow(op)) return PadControlFlow(op, b);
    std::vector<Sizes> operands;
    for (Instruction* operand : op.operands()) operands.push_back(Sized(operand).sizes);
    if (op.is(kTuple) || op.is(kOptBarrier)) {
      Sizes all;
      for (const Sizes& sizes : operands) all.insert(all.end(), sizes.begin(), sizes.end());
      return SizedValue{&op, all};
    }
    if (op.is(kGetTupleElement)) {
      auto first = operands[0].begin();
      for (int64_t i = 0; i < op.attrs<TupleIndexAttrs>().index; ++i) {
        first += DimCount(op.operand(0)->shape().elements()[i]);
      }
      return SizedValue{&op, {first, first + DimCount(op.shape())}};
    }
    return PadArrayOp(op, b, operands);
  }

  absl::StatusOr<SizedValue> PadControlFlow(Instruction& op, Builder& b) {
    const bool is_loop = op.is(kWhile);
    std::vector<Computation*> callees;
    for (const Computation* callee : op.callees()) {
      const bool is_condition = is_loop && !callees.empty();
      HLOJIT_ASSIGN_OR_RETURN(callees.emplace_back(), OnBundles(b, *callee, is_condition));
    }
    Values operands(op.operands().begin(), op.operands().end());
    for (size_t i = is_loop ? 0 : 1; i < operands.size(); ++i) {
      operands[i] = Bundle(b, Sized(operands[i]));
    }
    const Shape& declared = is_loop ? op.callee(0)->parameter(0)->shape() : op.shape();
    return Unbundle(b, b.Op(op.opcode(), operands, {}, callees), declared);
  }

  // A copy that takes a bundle and, unless it is a loop's condition, gives one.
  absl::StatusOr<Computation*> OnBundles(const Builder& outer, const Computation& original,
                                         bool is_condition) {
    const std::pair key(&original, is_condition);
    if (const auto found = copies_.find(key); found != copies_.end()) return found->second;
    Builder b = outer.NewComputation(original.name());
    const Shape& declared = original.parameter(0)->shape();
    const SizedValue argument = Unbundle(b, b.Parameter(BundleShape(declared)), declared);
    Record(argument);
    Computation* copy = b.Finish(Apply(b, original, {argument.value}));
    HLOJIT_RETURN_IF_ERROR(Track(*copy));
    return copies_[key] = is_condition ? copy : b.Finish(Bundle(b, Sized(copy->root())));
  }

  absl::flat_hash_map<const Instruction*, Sizes> sizes_;  // Only of the values that are dynamic.
  absl::flat_hash_map<std::pair<const Computation*, bool>, Computation*> copies_;
};

// Sizes do not pass into or out of the entry, or the computations of reducers, maps and scans.
absl::Status TrackEverywhere(Module& module) {
  SizeTracker tracker;
  for (Computation* computation : ComputationsBesides(module, IsControlFlow)) {
    HLOJIT_RETURN_IF_ERROR(tracker.Track(*computation));
    if (!IsDynamic(tracker.Sized(computation->root()).sizes)) continue;
    return computation->root()->Locate(
        Unimplemented("the result of ", computation->name(), " cannot have a dynamic size\n",
                      "note: pad the array to its bound, and return get-dimension-size beside it"));
  }
  return absl::OkStatus();
}

std::optional<Shape> AsStatic(const Shape& shape) {
  return shape.has_dynamic_dims() ? std::optional(Shape(shape.type(), shape.dims())) : std::nullopt;
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::PadDynamicSizes(Module& module) {
  const bool has_sizes = lowering::AnyInstruction(module, lowering::IsSizeOp);
  if (has_sizes) {
    HLOJIT_RETURN_IF_ERROR(lowering::TrackEverywhere(module));
    HLOJIT_RETURN_IF_ERROR(RemoveDeadCode(module).status());
    HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {SkipTuple}).status());
  }
  return lowering::MapLeaves(module, lowering::AsStatic) || has_sizes;
}
