#include "hlojit/passes/lowering/values.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace hlojit::lowering {
namespace {

Instruction* ConsumeLeaves(Builder& b, const Shape& shape, InstructionSpan& leaves) {
  if (!shape.is_tuple()) {
    Instruction* leaf = leaves.front();
    leaves.remove_prefix(1);
    return b.Convert(leaf, shape.type());
  }
  Values elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(ConsumeLeaves(b, element, leaves));
  }
  return b.Tuple(elements);
}

// Where the slice at `index` along `dim` starts, and its sizes.
std::pair<Values, DimVector> SliceAt(Builder& b, Instruction* array, Instruction* index,
                                     int64_t dim) {
  Values starts(array->shape().rank(), b.Scalar(index->type(), 0));
  starts[dim] = index;
  DimVector sizes = array->dims();
  sizes[dim] = 1;
  return {starts, sizes};
}

}  // namespace

bool AnyInstruction(const Module& module, InstructionTest holds) {
  for (const Computation* computation : CalleesFirst({module.entry()})) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      if (holds(*computation->instruction(id))) return true;
    }
  }
  return false;
}

std::vector<Computation*> ComputationsBesides(const Module& module, InstructionTest is_excluded) {
  std::vector<Computation*> computations = CalleesFirst({module.entry()});
  absl::flat_hash_set<const Computation*> kept = {module.entry()};
  for (const Computation* computation : computations) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& op = *computation->instruction(id);
      if (!is_excluded(op)) kept.insert(op.callees().begin(), op.callees().end());
    }
  }
  std::erase_if(computations, [&](const Computation* c) { return !kept.contains(c); });
  return computations;
}

std::optional<Shape> MapLeaves(const Shape& shape, LeafMap map) {
  if (!shape.is_tuple()) return map(shape);
  std::vector<Shape> elements;  // Copied only once one of them changes.
  for (size_t i = 0; i < shape.elements().size(); ++i) {
    std::optional<Shape> mapped = MapLeaves(shape.elements()[i], map);
    if (!mapped) continue;
    if (elements.empty()) elements = shape.elements();
    elements[i] = *std::move(mapped);
  }
  if (elements.empty()) return std::nullopt;
  return Shape::Tuple(std::move(elements));
}

bool MapLeaves(Module& module, LeafMap map) {
  bool changed = false;
  for (const Computation* computation : module.PostOrder()) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      Instruction& op = *computation->instruction(id);
      if (std::optional<Shape> mapped = MapLeaves(op.shape(), map)) {
        op.set_shape(*std::move(mapped));
        changed = true;
      }
    }
  }
  return changed;
}

Values Elements(Builder& b, Instruction* value) {
  if (!value->shape().is_tuple()) return {value};
  Values elements;
  for (int64_t i = 0; i < value->shape().elements().size(); ++i) {
    elements.push_back(b.GetTupleElement(value, i));
  }
  return elements;
}

Values Leaves(Builder& b, Instruction* value) {
  if (!value->shape().is_tuple()) return {value};
  Values leaves;
  for (Instruction* element : Elements(b, value)) {
    for (Instruction* leaf : Leaves(b, element)) leaves.push_back(leaf);
  }
  return leaves;
}

Instruction* FromLeaves(Builder& b, const Shape& shape, InstructionSpan leaves) {
  return ConsumeLeaves(b, shape, leaves);
}

Instruction* Zeros(Builder& b, const Shape& shape) {
  Values leaves;
  for (const Shape& leaf : shape.Leaves()) {
    if (leaf.is_token()) {
      leaves.push_back(b.Op(Opcode::kAfterAll, {}));
    } else if (leaf.element_count() == 0) {
      leaves.push_back(b.Constant(Literal(leaf)));
    } else {
      leaves.push_back(b.Splat(leaf, 0));
    }
  }
  return FromLeaves(b, shape, leaves);
}

Instruction* Apply(Builder& b, const Computation& callee, InstructionSpan arguments) {
  Values converted;
  for (size_t i = 0; i < arguments.size(); ++i) {
    converted.push_back(b.Convert(arguments[i], callee.parameter(i)->type()));
  }
  return b.computation().AddInlined(callee, converted);
}

ElementType WorkingType(const Instruction& op) {
  if (IsComplex(op.operand(0)->type())) return op.operand(0)->type();
  const bool has_f64 =
      std::ranges::count(op.operands(), ElementType::kF64, &Instruction::type) > 0 ||
      std::ranges::count(op.shape().Leaves(), ElementType::kF64, &Shape::type) > 0;
  return has_f64 ? ElementType::kF64 : ElementType::kF32;
}

ElementType IndexType(int64_t count) {
  return count <= std::numeric_limits<int32_t>::max() ? ElementType::kS32 : ElementType::kS64;
}

Expr Positions(Builder& b, DimSpan dims, ElementType type) {
  return Expr(b, b.Iota(Shape(type, {Product(dims)}), 0)).Reshape(dims);
}

Instruction* Take(Builder& b, Instruction* array, Instruction* positions) {
  const int64_t count = array->shape().element_count();
  if (count == 0) return Zeros(b, array->shape().WithDims(positions->dims()));
  const IndexedWindows windows{
      .collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = positions->shape().rank()};
  return b.Op(Opcode::kGather, {b.Reshape(array, {count}), positions}, GatherAttrs{windows, {1}});
}

Instruction* ReadAt(Builder& b, Instruction* array, Instruction* index, int64_t dim) {
  const auto [starts, sizes] = SliceAt(b, array, index, dim);
  return b.Reshape(b.DynamicSlice(array, starts, sizes),
                   Pick(sizes, OtherDims(sizes.size(), {dim})));
}

Instruction* WriteAt(Builder& b, Instruction* array, Instruction* slice, Instruction* index,
                     int64_t dim) {
  const auto [starts, sizes] = SliceAt(b, array, index, dim);
  return b.DynamicUpdateSlice(array, b.Reshape(b.Convert(slice, array->type()), sizes), starts);
}

Values ForLoop(Builder& b, int64_t count, InstructionSpan inputs, InstructionSpan state,
               LoopBody body) {
  if (count == 0) return {state.begin(), state.end()};
  Values all = {b.Scalar(IndexType(count), 0)};
  all.insert(all.end(), inputs.begin(), inputs.end());
  const size_t first_state = all.size();
  all.insert(all.end(), state.begin(), state.end());
  Instruction* initial = b.Tuple(all);

  Builder test = b.NewComputation("condition");
  const Expr counter(test, test.GetTupleElement(test.Parameter(initial->shape()), 0));
  Computation* condition = test.Finish((counter < count).get());

  Builder step = b.NewComputation("body");
  all = Elements(step, step.Parameter(initial->shape()));
  const Expr i(step, all[0]);
  const InstructionSpan carried = all;
  const Values next =
      body(step, i, carried.subspan(1, inputs.size()), carried.subspan(first_state));
  all[0] = (i + 1).get();
  all.resize(first_state);
  all.insert(all.end(), next.begin(), next.end());

  all = Elements(b, b.While(condition, step.Finish(step.Tuple(all)), initial));
  return {all.begin() + first_state, all.end()};
}

}  // namespace hlojit::lowering
