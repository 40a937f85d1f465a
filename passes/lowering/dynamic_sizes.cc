// An array of f32[<=8] always has room for 8 elements, and a size that is known only at run time.
// This pass makes it a plain f32[8], and keeps the size in an s32 scalar beside it. Most ops may
// compute on the padding unharmed. Those that would read it into their result get it masked first:
//
//   sum(x)   =>   sum(select(iota < size, x, 0))
//
// This file follows the sizes from operands to results, around loops, and out of the entry as
// hlo/dynamic_results.h describes. dynamic_ops.cc has the rule for each op.
#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/batch_norm.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/sized_op.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

bool IsSizeOp(const Instruction& op) {
  return op.is(kSetDimensionSize) || op.is(kGetDimensionSize) || op.is(kDynamicReshape) ||
         (op.is(kCustomCall) && IsSizeTarget(op.attrs<CustomCallAttrs>().target));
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

// For each dimension of each array in a value: whether it is dynamic.
using DynamicDims = std::vector<bool>;

DynamicDims DeclaredDynamic(const Shape& shape) {
  DynamicDims dims;
  for (const Shape& leaf : shape.Leaves()) {
    for (int64_t d = 0; d < leaf.rank(); ++d) dims.push_back(leaf.is_dynamic(d));
  }
  return dims;
}

DynamicDims DynamicIn(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

DynamicDims Union(DynamicDims x, const DynamicDims& y) {
  for (size_t i = 0; i < x.size(); ++i) x[i] = x[i] || y[i];
  return x;
}

SizedValue Unbundle(Builder& b, Instruction* bundle, const DynamicDims& dynamic) {
  const Values parts = Elements(b, bundle);
  Sizes sizes;
  for (const bool is_dynamic : dynamic) {
    sizes.push_back(is_dynamic ? b.GetTupleElement(parts[1], std::ssize(sizes)) : nullptr);
  }
  return {parts[0], sizes};
}

class SizeTracker {
 public:
  // Lowers the instructions from id `first` on.
  absl::Status Track(Computation& computation, int first = 0) {
    for (Instruction* op : computation.PostOrder()) {
      if (op->id() < first) continue;
      const auto is_dynamic = [&](const Instruction* operand) { return sizes_.contains(operand); };
      if (!IsSizeOp(*op) && !IsControlFlow(*op) &&
          std::ranges::none_of(op->operands(), is_dynamic)) {
        continue;
      }
      Builder b(*op);
      const int first_new = computation.id_limit();
      absl::StatusOr<SizedValue> padded = Pad(*op, b);
      HLOJIT_RETURN_IF_ERROR(op->Locate(padded.status()));
      SizedValue result = *std::move(padded);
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
  struct Copy {
    Computation* computation = nullptr;
    DynamicDims result;
  };

  void Record(const SizedValue& sized) {
    if (IsDynamic(sized.sizes)) sizes_[sized.value] = sized.sizes;
  }

  absl::StatusOr<SizedValue> Pad(Instruction& op, Builder& b) {
    if (op.is(kWhile)) return PadLoop(op, b);
    if (op.is(kConditional)) return PadConditional(op, b);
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

  // A dimension of the state is dynamic if it is at the start, or after any number of trips.
  absl::StatusOr<SizedValue> PadLoop(Instruction& loop, Builder& b) {
    const SizedValue initial = Sized(loop.operand(0));
    DynamicDims dynamic =
        Union(DeclaredDynamic(loop.callee(0)->parameter(0)->shape()), DynamicIn(initial.sizes));
    Copy body;
    for (DynamicDims before; body.computation == nullptr || before != dynamic;) {
      HLOJIT_ASSIGN_OR_RETURN(body, OnBundles(b, *loop.callee(0), dynamic));
      before = std::exchange(dynamic, Union(dynamic, body.result));
    }
    HLOJIT_ASSIGN_OR_RETURN(const Copy test,
                            OnBundles(b, *loop.callee(1), dynamic, /*is_condition=*/true));
    return Unbundle(b, b.While(test.computation, body.computation, Bundle(b, initial)), dynamic);
  }

  absl::StatusOr<SizedValue> PadConditional(Instruction& op, Builder& b) {
    Values operands = {op.operand(0)};
    std::vector<Computation*> branches;
    DynamicDims dynamic(DimCount(op.shape()));
    for (const Computation* branch : op.callees()) {
      const SizedValue operand = Sized(op.operands()[operands.size()]);
      HLOJIT_ASSIGN_OR_RETURN(const Copy copy, OnBundles(b, *branch, DynamicIn(operand.sizes)));
      operands.push_back(Bundle(b, operand));
      branches.push_back(copy.computation);
      dynamic = Union(dynamic, copy.result);
    }
    return Unbundle(b, b.Op(kConditional, operands, {}, branches), dynamic);
  }

  // A copy that takes a bundle and, unless it is a loop's condition, gives one.
  absl::StatusOr<Copy> OnBundles(const Builder& outer, const Computation& original,
                                 const DynamicDims& dynamic, bool is_condition = false) {
    const std::tuple key(&original, dynamic, is_condition);
    if (const auto found = copies_.find(key); found != copies_.end()) return found->second;
    Builder b = outer.NewComputation(original.name());
    const SizedValue argument =
        Unbundle(b, b.Parameter(BundleShape(original.parameter(0)->shape())), dynamic);
    Record(argument);
    Computation* copy = b.Finish(Apply(b, original, {argument.value}));
    HLOJIT_RETURN_IF_ERROR(Track(*copy));
    const SizedValue result = Sized(copy->root());
    if (!is_condition) b.Finish(Bundle(b, result));
    return copies_[key] = {copy, DynamicIn(result.sizes)};
  }

  absl::flat_hash_map<const Instruction*, Sizes> sizes_;  // Only of the values that are dynamic.
  std::map<std::tuple<const Computation*, DynamicDims, bool>, Copy> copies_;
};

// The elements of `array` within its sizes, then zeros, in an array of its bounds.
Instruction* Packed(Builder& b, Instruction* array, Instruction* count) {
  const int64_t bound = array->shape().element_count();
  Shape flat(array->type(), {bound});
  flat.set_dynamic(0, true);
  Instruction* elements = b.OpWithShape(kDynamicReshape, flat, {array, count});
  Instruction* masked = b.Pad(elements, b.Scalar(array->type(), 0), {PadDim{}});
  Instruction* whole =
      b.Op(kSetDimensionSize, {masked, b.Scalar(ElementType::kS32, bound)}, DimsAttrs{{0}});
  return b.Reshape(whole, array->dims());
}

absl::Status ReturnSizes(Module& module, SizeTracker& tracker) {
  Computation& entry = *module.entry();
  const int first_new = entry.id_limit();
  const SizedValue result = tracker.Sized(entry.root());
  const Shape shape = result.value->shape();
  Builder b(*result.value);
  Values leaves = Leaves(b, result.value);
  Values all_sizes;
  for (Instruction*& leaf : leaves) {
    Instruction* count = b.Scalar(ElementType::kS32, 1);
    bool is_dynamic = false;
    for (int64_t bound : leaf->dims()) {
      Instruction* size = result.sizes[all_sizes.size()];
      is_dynamic |= size != nullptr;
      if (size == nullptr) size = b.Scalar(ElementType::kS32, bound);
      count = b.Multiply(count, size);
      all_sizes.push_back(b.Reshape(size, {1}));
    }
    if (is_dynamic) leaf = Packed(b, leaf, count);
  }
  Values members = Elements(b, FromLeaves(b, shape, leaves));
  members.push_back(b.Concatenate(all_sizes, 0));
  b.Finish(b.Tuple(members));
  // These describe the old result.
  std::erase_if(module.config().opaque_attrs, [](const auto& attr) {
    return attr.first == "entry_computation_layout" ||
           attr.first == "allow_spmd_sharding_propagation_to_output";
  });
  // A lone array has become the first member of a tuple.
  if (shape.is_array()) {
    for (Alias& alias : module.config().aliases) alias.result_path = {0};
  }
  return tracker.Track(entry, first_new);
}

// Sizes do not pass into or out of the computations of reducers, maps and scans.
absl::Status TrackEverywhere(Module& module) {
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {ExpandDynamicBatchNorm}).status());
  SizeTracker tracker;
  for (Computation* computation : ComputationsBesides(module, IsControlFlow)) {
    HLOJIT_RETURN_IF_ERROR(tracker.Track(*computation));
    if (!IsDynamic(tracker.Sized(computation->root()).sizes)) continue;
    if (computation == module.entry()) return ReturnSizes(module, tracker);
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
