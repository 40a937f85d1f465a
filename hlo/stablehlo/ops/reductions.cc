// The ops that apply a region to elements.
#include <algorithm>

#include "hlojit/hlo/stablehlo/ops/ops.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

Instruction* WindowReduction(OpContext& c, InstructionSpan operands, Computation* reducer,
                             const WindowLists& lists) {
  if (!c.ok()) return nullptr;
  return c.b.Op(kReduceWindow, InTypesOf(c, *reducer, operands), WindowAttrs{WindowOf(c, lists)},
                {reducer});
}

int64_t OneKnownInt(OpContext& c, const Instruction& value) {
  const DimVector integers = c.KnownInts(value);
  if (integers.size() != 1) c.Fail("k has to be one integer");
  return c.ok() ? integers[0] : 0;
}

}  // namespace

std::vector<Instruction*> InTypesOf(OpContext& c, const Computation& reducer,
                                    InstructionSpan values) {
  std::vector<Instruction*> converted(values.begin(), values.end());
  const size_t count = reducer.parameters().size() / 2;
  for (size_t i = 0; i < converted.size() && count > 0; ++i) {
    const Shape& taken = reducer.parameter(i % count)->shape();
    const ElementType given = converted[i]->type();
    const bool is_alike =
        IsInteger(given) ? IsInteger(taken.type()) : KindOf(given) == KindOf(taken.type());
    if (is_alike && taken.is_array()) converted[i] = c.b.Convert(converted[i], taken.type());
  }
  return converted;
}

Window WindowOf(OpContext& c, const WindowLists& lists) {
  const size_t rank = lists.sizes.size();
  const auto entry = [&](const DimVector& list, size_t i, size_t length, int64_t otherwise) {
    if (list.size() == length) return list[i];
    if (!list.empty()) {
      c.Fail("a window of ", rank, " dimensions needs lists of ", length, " entries, not ",
             list.size());
    }
    return otherwise;
  };
  Window window;
  for (size_t d = 0; d < rank; ++d) {
    window.push_back({.size = lists.sizes[d],
                      .stride = entry(lists.strides, d, rank, 1),
                      .pad_low = entry(lists.padding, 2 * d, 2 * rank, 0),
                      .pad_high = entry(lists.padding, 2 * d + 1, 2 * rank, 0),
                      .base_dilation = entry(lists.base_dilations, d, rank, 1),
                      .window_dilation = entry(lists.window_dilations, d, rank, 1),
                      .reversed = entry(lists.reversed, d, rank, 0) != 0});
  }
  return window;
}

Instruction* Map(OpContext& c) {
  return c.b.Op(kMap, c.operands(), DimsAttrs{c.Ints("dimensions")}, {c.ClosedRegion()});
}

Instruction* Reduce(OpContext& c) {
  Computation* reducer = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  return c.b.Op(kReduce, InTypesOf(c, *reducer, c.operands()), DimsAttrs{c.Ints("dimensions")},
                {reducer});
}

Instruction* ReduceWindow(OpContext& c) {
  return WindowReduction(c, c.operands(), c.ClosedRegion(),
                         {c.Ints("window_dimensions"), c.Ints("window_strides"),
                          c.Ints("base_dilations"), c.Ints("window_dilations"), c.Ints("padding")});
}

// The same five lists are the last operands.
Instruction* DynamicReduceWindow(OpContext& c) {
  const int first = c.operand_count() - 5;
  if (first < 2) return c.Fail("this op needs an array, an initial value and five lists");
  const auto list = [&](int i) { return c.KnownInts(*c.operand(first + i)); };
  return WindowReduction(c, c.operands().first(first), c.CalledFunction(),
                         {list(0), list(1), list(2), list(3), list(4)});
}

Instruction* SelectAndScatter(OpContext& c) {
  Computation* select = c.ClosedRegion(0, 2);
  Computation* scatter = c.ClosedRegion(1, 2);
  WindowLists lists = {.sizes = c.Ints("window_dimensions"),
                       .strides = c.Ints("window_strides"),
                       .padding = c.Ints("padding")};
  if (!c.ok()) return nullptr;
  if (lists.sizes.empty()) lists.sizes.assign(c.operand(0)->shape().rank(), 1);
  const std::vector<Instruction*> operands = InTypesOf(c, *scatter, c.operands());
  if (operands[0] != c.operand(0)) {
    // HLO has one type for all three operands, so the choice is made on widened values.
    Builder b = c.b.NewComputation("select");
    const Shape wide(operands[0]->type());
    const ElementType narrow = c.operand(0)->type();
    select = b.Finish(b.Call(
        select, {b.Convert(b.Parameter(wide), narrow), b.Convert(b.Parameter(wide), narrow)}));
  }
  return c.b.Op(kSelectAndScatter, operands, WindowAttrs{WindowOf(c, lists)}, {select, scatter});
}

Instruction* Scatter(OpContext& c) {
  Computation* combiner = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  const int count = c.operand_count() / 2;
  std::vector<Instruction*> operands = InTypesOf(c, *combiner, c.operands().first(count));
  operands.push_back(c.operand(count));
  std::ranges::copy(InTypesOf(c, *combiner, c.operands().subspan(count + 1)),
                    std::back_inserter(operands));
  const IndexedWindows windows = {.window_dims = c.Ints("update_window_dims"),
                                  .collapsed_dims = c.Ints("inserted_window_dims"),
                                  .index_map = c.Ints("scatter_dims_to_operand_dims"),
                                  .operand_batching = c.Ints("input_batching_dims"),
                                  .indices_batching = c.Ints("scatter_indices_batching_dims"),
                                  .index_vector_dim = c.Int("index_vector_dim", 0)};
  return c.b.Op(kScatter, operands, ScatterAttrs{windows}, {combiner});
}

Instruction* Sort(OpContext& c) {
  const int64_t dim = c.Int("dimension", -1);
  const SortAttrs attrs = {{dim < 0 ? dim + c.operand(0)->shape().rank() : dim},
                           c.Flag("is_stable")};
  return c.b.Op(kSort, c.operands(), attrs, {c.ClosedRegion()});
}

Instruction* Scan(OpContext& c) {
  const DimVector counts = c.Ints("operandSegmentSizes");
  if (counts.size() != 2) return c.Fail("scan needs the numbers of its inputs and carries");
  const ScanAttrs attrs = {{c.Int("dimension")}, counts[1], c.Flag("is_reverse")};
  return c.b.Op(kScan, c.operands(), attrs, {c.ClosedRegion()});
}

Instruction* TopK(OpContext& c) {
  const int64_t k = c.operand_count() > 1 ? OneKnownInt(c, *c.operand(1)) : c.Int("k");
  return c.b.Op(kTopK, {c.operand(0)}, TopKAttrs{k, c.Int("largest", 1) != 0});
}

// The exact answer is as good as any. The operands are n arrays and n initial values, and if k is
// symbolic, then k and the results' shapes.
Instruction* ApproxTopK(OpContext& c) {
  const size_t count = c.op.results.size();
  const auto* dim =
      As<Number>(Find(c.Get<Dictionary>("mhlo.backend_config", "a dictionary"), "reduction_dim"));
  if (dim == nullptr || !(dim->value >= 0 && dim->value < kMaxRank) || count == 0 ||
      c.operand_count() < 2 * count) {
    return c.Fail(
        "this op needs a reduction_dim, and an array and an initial value for each result");
  }
  Instruction* sorted =
      c.b.Sort(c.operands().first(count), static_cast<int64_t>(dim->value), c.CalledFunction());
  const Shape result =
      c.ResultShape(0, c.operand_count() > 2 * count + 1 ? c.operands().back() : nullptr);
  std::vector<SliceDim> kept;
  for (const int64_t size : result.dims()) kept.push_back({0, size});
  std::vector<Instruction*> results;
  for (size_t i = 0; i < count; ++i) {
    results.push_back(c.b.Slice(count == 1 ? sorted : c.b.GetTupleElement(sorted, i), kept));
  }
  return Packed(c.b, results);
}

}  // namespace hlojit::stablehlo
