// Ops that apply a computation to single elements. The emitter inlines scalar elementwise code,
// and branches between such code become selects. Any other computation, such as one with a table or
// a loop, runs in a while loop.
#include <vector>

#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/if_conversion.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/lowering/scatters.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

constexpr int kNowhere = -1;
// Bounds the code of an element function whose branches become selects.
constexpr int kMaxSpeculatedOps = 500;

Instruction* Flat(Builder& b, Instruction* array) {
  return b.Reshape(array, {array->shape().element_count()});
}

Values Flat(Builder& b, InstructionSpan arrays) {
  Values flat;
  for (Instruction* array : arrays) flat.push_back(Flat(b, array));
  return flat;
}

Instruction* Map(Builder& b, const Computation& function, InstructionSpan arrays) {
  if (IsScalarCode(function)) return MapScalarCode(b, function, arrays);
  const auto step = [&](Builder& body, Expr i, InstructionSpan inputs, InstructionSpan state) {
    Values arguments;
    for (Instruction* input : inputs) arguments.push_back(ReadAt(body, input, i.get()));
    return Values{WriteAt(body, state[0], Apply(body, function, arguments), i.get())};
  };
  const int64_t count = arrays[0]->shape().element_count();
  Instruction* blank = Zeros(b, Shape(function.root()->type(), {count}));
  return b.Reshape(ForLoop(b, count, Flat(b, arrays), {blank}, step)[0], arrays[0]->dims());
}

// What reduce, reduce-window and scatter have in common: in row-major order, each update is
// combined into the element of `totals` at its target position, unless that is kNowhere. The last
// of `totals` says where there is one already; elsewhere the first update is taken as it is.
Values Accumulate(Builder& b, const Computation& reducer, InstructionSpan totals,
                  InstructionSpan updates, Expr targets) {
  const size_t count = updates.size();
  const auto step = [&](Builder& body, Expr i, InstructionSpan inputs, InstructionSpan state) {
    const Expr target(body, ReadAt(body, inputs.back(), i.get()));
    const auto at_target = [&](size_t k) {
      return Expr(body, ReadAt(body, state[k], target.get()));
    };
    const Expr has_total = at_target(count);
    Values arguments;
    for (size_t k = 0; k < count; ++k) arguments.push_back(at_target(k).get());
    for (size_t k = 0; k < count; ++k) arguments.push_back(ReadAt(body, inputs[k], i.get()));
    Values next = Elements(body, Apply(body, reducer, arguments));
    for (size_t k = 0; k < count; ++k) {
      const auto typed = [&](Instruction* x) { return Expr(body, x).Convert(state[k]->type()); };
      const Expr combined = Select(has_total, typed(next[k]), typed(arguments[count + k]));
      next[k] = Select(target == kNowhere, Expr(body, arguments[k]), combined).get();
    }
    next.push_back((has_total | (target != kNowhere)).get());
    for (size_t k = 0; k <= count; ++k) next[k] = WriteAt(body, state[k], next[k], target.get());
    return next;
  };
  Values inputs = Flat(b, updates);
  inputs.push_back(Flat(b, targets.get()));
  return ForLoop(b, targets->shape().element_count(), inputs, Flat(b, totals), step);
}

// The results of `op`, starting from initial values that are scalars or whole arrays.
Instruction* AccumulateResults(const Instruction& op, Builder& b, InstructionSpan initial,
                               InstructionSpan updates, Expr targets) {
  const std::vector<Shape> shapes = op.shape().Leaves();
  const DimVector& dims = shapes[0].dims();
  if (Product(dims) == 0) return Zeros(b, op.shape());
  Values totals;
  for (size_t k = 0; k < shapes.size(); ++k) {
    Instruction* whole = initial[k]->dims().empty() ? b.Broadcast(initial[k], dims) : initial[k];
    totals.push_back(b.Convert(whole, shapes[k].type()));
  }
  totals.push_back(b.Splat(Shape(ElementType::kPred, dims), 1));
  totals = Accumulate(b, *op.callee(), totals, updates, targets);
  for (Instruction*& total : totals) total = b.Reshape(total, dims);
  return FromLeaves(b, op.shape(), totals);
}

// Result i takes row i of `terms`, where `counts` holds. A long sum first shrinks, block by block,
// since one chain of additions would drift.
Instruction* ReduceRows(const Instruction& op, Builder& b, Values terms, Expr counts) {
  constexpr int64_t kBlock = 16;
  const auto index = [&](int64_t d) {
    return Expr(b, b.Iota(counts->shape().WithType(ElementType::kS64), d));
  };
  const std::vector<Shape> results = op.shape().Leaves();
  const int64_t rows = counts->dims()[0];
  while (rows > 0 && counts->dims()[1] > 2 * kBlock && AddsFloats(*op.callee())) {
    const int64_t blocks = CeilDiv(counts->dims()[1], kBlock);
    Values totals;
    for (const Shape& result : results) totals.push_back(Zeros(b, result.WithDims({rows, blocks})));
    totals.push_back(Zeros(b, Shape(ElementType::kPred, {rows, blocks})));
    terms = Accumulate(b, *op.callee(), totals, terms,
                       Select(counts, index(0) * blocks + index(1) / kBlock, kNowhere));
    counts = Expr(b, terms.back()).Reshape({rows, blocks});
    terms.pop_back();
  }
  return AccumulateResults(op, b, op.operands().last(terms.size()), terms,
                           Select(counts, index(0), kNowhere));
}

Instruction* ReduceInLoop(const Instruction& op, Builder& b) {
  const DimVector& dims = op.operand(0)->dims();
  DimVector order = OtherDims(dims.size(), op.attrs<DimsAttrs>().dims);
  const DimVector reduced = OtherDims(dims.size(), order);
  const Shape rows(ElementType::kPred, {Product(Pick(dims, order)), Product(Pick(dims, reduced))});
  order.insert(order.end(), reduced.begin(), reduced.end());
  Values terms;
  for (Instruction* x : op.operands().first(op.operand_count() / 2)) {
    terms.push_back(b.Transpose(x, order));
  }
  return ReduceRows(op, b, terms, Expr(b, b.Splat(rows, 1)));
}

Instruction* ReduceWindowInLoop(const Instruction& op, Builder& b) {
  const int count = op.operand_count() / 2;
  const Window& window = op.attrs<WindowAttrs>().window;
  const DimVector& dims = op.operand(0)->dims();
  const DimVector strides = RowMajorStrides(dims);
  const int64_t rank = dims.size();
  DimVector taps = op.shape().Leaves()[0].dims();  // The windows, then the taps of each.
  const int64_t windows = Product(taps);
  for (const WindowDim& dim : window) taps.push_back(dim.size);
  Expr counts(b, b.Splat(Shape(ElementType::kPred, taps), 1));
  Expr sources(b, b.Splat(Shape(ElementType::kS64, taps), 0));
  for (int64_t d = 0; d < rank; ++d) {
    const WindowDim& w = window[d];
    const Expr dilated = Expr(b, b.Iota(sources->shape(), d)) * w.stride +
                         Expr(b, b.Iota(sources->shape(), rank + d)) * w.window_dilation -
                         w.pad_low;
    const Expr index = dilated / w.base_dilation;
    counts = counts & (dilated >= 0) & (dilated % w.base_dilation == 0) & (index < dims[d]);
    sources = sources + index * strides[d];
  }
  Values updates;
  for (int k = 0; k < count; ++k) updates.push_back(Take(b, op.operand(k), sources.get()));
  return ReduceRows(op, b, updates, counts.Reshape({windows, Product(DimSpan(taps).last(rank))}));
}

// For each index vector, whether its window lies wholly inside the operand.
Expr WindowsFit(Builder& b, Instruction* indices, const IndexedWindows& windows, DimSpan dims,
                DimSpan window_sizes) {
  DimVector vectors = indices->dims();
  const int64_t vector_dim = windows.index_vector_dim;
  if (vector_dim == vectors.size()) vectors.push_back(1);
  Literal last_starts(Shape(ElementType::kS64, {vectors[vector_dim]}));
  for (int64_t i = 0; i < windows.index_map.size(); ++i) {
    last_starts.SetNumber(i, dims[windows.index_map[i]] - window_sizes[windows.index_map[i]]);
  }
  // A u64 that turns negative here is out of range anyway.
  const Expr starts = Expr(b, indices).Convert(ElementType::kS64).Reshape(vectors);
  const Expr limits = Expr(b, b.Constant(last_starts)).Broadcast(vectors, {vector_dim});
  return {b, b.Reduce(((starts >= 0) & (starts <= limits)).get(), b.Scalar(ElementType::kPred, 1),
                      {vector_dim}, b.Reducer(kAnd, ElementType::kPred))};
}

// The targets are what the matching gather reads from an array of positions.
Instruction* ScatterInLoop(const Instruction& op, Builder& b) {
  const int count = op.operand_count() / 2;
  const IndexedWindows& windows = op.attrs<ScatterAttrs>().windows;
  const DimVector& dims = op.operand(0)->dims();
  const DimVector& update_dims = op.operands().back()->dims();
  if (Product(dims) == 0 || Product(update_dims) == 0) {
    return FromLeaves(b, op.shape(), op.operands());
  }
  Instruction* indices = op.operand(count);
  const Expr clamped(
      b, b.Gather(Positions(b, dims, ElementType::kS64).get(), indices, MatchingGather(op)));
  const Expr fits = WindowsFit(b, indices, windows, dims, WindowSizes(op))
                        .Broadcast(update_dims, OtherDims(update_dims.size(), windows.window_dims));
  return AccumulateResults(op, b, op.operands().first(count), op.operands().last(count),
                           Select(fits, clamped, kNowhere));
}

// Batcher's bitonic network, in the form whose comparators all ascend, which sorts any length: at
// each stage, element i is compared with element i ^ mask, if there is one.
Literal BitonicMasks(int64_t length) {
  std::vector<int64_t> masks;
  for (int64_t block = 2; block / 2 < length; block *= 2) {
    masks.push_back(block - 1);
    for (int64_t distance = block / 4; distance > 0; distance /= 2) masks.push_back(distance);
  }
  Literal literal(Shape(ElementType::kS64, {std::ssize(masks)}));
  for (int64_t i = 0; i < masks.size(); ++i) literal.SetNumber(i, masks[i]);
  return literal;
}

// Sorts the positions. Ties go to the lower one, which makes the sort stable.
Instruction* SortInLoop(const Instruction& op, Builder& b) {
  const int64_t dim = op.attrs<SortAttrs>().dims[0];
  const DimVector& dims = op.operand(0)->dims();
  const auto stage = [&](Builder& body, Expr i, InstructionSpan inputs, InstructionSpan state) {
    const Expr mask = Expr(body, ReadAt(body, inputs.back(), i.get())).Broadcast(dims);
    const Expr index(body, body.Iota(mask->shape(), dim));
    const Expr partner = Select((index ^ mask) < dims[dim], index ^ mask, index);
    const Expr here = Positions(body, dims, ElementType::kS64);
    const Expr there = here + (partner - index) * RowMajorStrides(dims)[dim];
    const Expr low(body, Take(body, state[0], Op(kMinimum, here, there).get()));
    const Expr high(body, Take(body, state[0], Op(kMaximum, here, there).get()));
    const auto precedes = [&](Expr first, Expr second) {
      Values pairs;
      for (Instruction* array : inputs.first(op.operand_count())) {
        for (Expr position : {first, second}) pairs.push_back(Take(body, array, position.get()));
      }
      return Expr(body, Map(body, *op.callee(), pairs));
    };
    const Expr descends = precedes(high, low);
    const Expr swaps = Select(descends == precedes(low, high), high < low, descends);
    return Values{Select(swaps ^ (here > there), high, low).get()};
  };
  Values inputs(op.operands().begin(), op.operands().end());
  inputs.push_back(b.Constant(BitonicMasks(dims[dim])));
  Instruction* order = ForLoop(b, inputs.back()->dims()[0], inputs,
                               {Positions(b, dims, ElementType::kS64).get()}, stage)[0];
  Values sorted;
  for (Instruction* array : op.operands()) sorted.push_back(Take(b, array, order));
  return FromLeaves(b, op.shape(), sorted);
}

// Vectors make up for running every branch.
absl::StatusOr<Instruction*> RemoveBranches(Instruction& op, Builder&) {
  if (op.callees().empty() || op.is(kWhile) || op.is(kConditional)) return nullptr;
  const auto convert = [](Instruction& step, Builder& b) {
    return step.is(kConditional) ? BranchesAsSelects(step, kMaxSpeculatedOps, b) : nullptr;
  };
  HLOJIT_ASSIGN_OR_RETURN(const bool changed,
                          RewriteToFixedPoint(*op.callee(), {SkipTuple, convert}));
  return changed ? &op : nullptr;
}

Instruction* ExpandElementFunction(Instruction& op, Builder& b) {
  if (op.is(kMap)) return b.Convert(Map(b, *op.callee(), op.operands()), op.type());
  return op.callees().size() != 1 || IsScalarCode(*op.callee()) ? nullptr
                                                                : ElementFunctionInLoop(op, b);
}

}  // namespace
}  // namespace hlojit::lowering

hlojit::Instruction* hlojit::ElementFunctionInLoop(const Instruction& op, Builder& b) {
  switch (op.opcode()) {
    case Opcode::kReduce:
      return lowering::ReduceInLoop(op, b);
    case Opcode::kReduceWindow:
      return lowering::ReduceWindowInLoop(op, b);
    case Opcode::kScatter:
      return lowering::ScatterInLoop(op, b);
    case Opcode::kSort:
      return lowering::SortInLoop(op, b);
    default:
      return nullptr;
  }
}

absl::StatusOr<bool> hlojit::ExpandElementFunctions(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool converted, RewriteOnce(module, {lowering::RemoveBranches}));
  HLOJIT_ASSIGN_OR_RETURN(const bool expanded,
                          RewriteOnce(module, {lowering::ExpandElementFunction}));
  return converted || expanded;
}
