// The gradient of a lookup is a table of zeros with a few rows filled in, and the gradients of many
// lookups are added up, table by table:
//
//   total = add(total, dynamic-update-slice(zeros, row, i))
//
// We add those rows alone, in place:
//
//   total = dynamic-update-slice(total, add(total[i], row), i)
//
// That skips adding 0.0 to the other elements, which would turn -0.0 into 0.0. So it is done only
// to a total that is known not to hold -0.0.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/match.h"
#include "hlojit/passes/lowering/scatters.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/negative_zeros.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// Comparing this many pairs of indices takes about as long as clearing and adding one element.
constexpr int64_t kComparisonsPerElement = 4;

Instruction* Sum(Instruction* x, Instruction* y, Builder& b) {
  const bool is_narrow = IsFloat(x->type()) && BitWidth(x->type()) == 16;
  const ElementType type = is_narrow ? ElementType::kF32 : x->type();
  return b.Convert(b.Add(b.Convert(x, type), b.Convert(y, type)), x->type());
}

int64_t WindowCount(const Instruction& scatter) {
  return scatter.operand(2)->shape().element_count() / Product(WindowSizes(scatter));
}

// Whether two windows are either the same or apart, and there are few enough to compare them all.
bool CanMergeWindows(const Instruction& scatter) {
  const IndexedWindows& windows = scatter.attrs<ScatterAttrs>().windows;
  const int64_t count = WindowCount(scatter);
  return windows.operand_batching.empty() && !windows.index_map.empty() &&
         Product(Pick(WindowSizes(scatter), windows.index_map)) == 1 &&
         count / kComparisonsPerElement <= scatter.shape().element_count() / count;
}

// Whether `term` is a table of zeros with a little written or added into it.
bool IsSparse(const Instruction& term) {
  const bool is_scatter = IsScatterAdd(term);
  if (!is_scatter && !term.is(Opcode::kDynamicUpdateSlice)) return false;
  const int64_t written = term.operand(is_scatter ? 2 : 1)->shape().element_count();
  return Match(*term.operand(0), m::Splat(0)) && term.uses().size() == 1 && written > 0 &&
         IsSmallPart(written, term) &&
         (!is_scatter || IsInteger(term.type()) || CanMergeWindows(term));
}

// For each row of `vectors`, the first that is equal to it.
Instruction* FirstEqualRows(Instruction* vectors, Builder& b) {
  const int64_t count = vectors->dims()[0];
  const Shape pairs(lowering::IndexType(count), {count, count});
  Instruction* candidates = b.Iota(pairs, 1);
  for (int64_t k = 0; k < vectors->dims()[1]; ++k) {
    Instruction* column = b.Reshape(b.SliceInDim(vectors, 1, k, k + 1), {count});
    Instruction* is_equal = b.Compare(Direction::kEq, b.Broadcast(column, pairs.dims(), {0}),
                                      b.Broadcast(column, pairs.dims(), {1}));
    candidates = b.Select(is_equal, candidates, count);
  }
  return b.Reduce(candidates, b.Scalar(pairs.type(), count), {1},
                  b.Reducer(Opcode::kMinimum, pairs.type()));
}

// With two updates for one row the sum is total + (u + v), and scattering straight into the total
// would round as (total + u) + v. So the updates first meet in a table that has a row for each, in
// the row of the first with their index. The other rows stay 0.0, and adding them does nothing.
Instruction* AddScattered(Instruction* total, const Instruction& scatter, Builder& b) {
  IndexedWindows windows = scatter.attrs<ScatterAttrs>().windows;
  Instruction* indices = scatter.operand(1);
  Instruction* updates = scatter.operand(2);
  if (IsInteger(total->type()))
    return b.Scatter(total, indices, updates, {windows}, scatter.callee());

  const int64_t count = WindowCount(scatter);
  if (windows.index_vector_dim < indices->shape().rank()) {
    DimVector order = OtherDims(indices->shape().rank(), {windows.index_vector_dim});
    order.push_back(windows.index_vector_dim);
    indices = b.Transpose(indices, order);
  }
  Instruction* vectors = b.Reshape(indices, {count, std::ssize(windows.index_map)});

  const DimVector batch =
      Pick(updates->dims(), OtherDims(updates->shape().rank(), windows.window_dims));
  DimVector rows = Pick(updates->dims(), windows.window_dims);
  rows.insert(rows.begin(), count);
  const IndexedWindows into_rows = {.window_dims = windows.window_dims,
                                    .collapsed_dims = {0},
                                    .index_map = {0},
                                    .index_vector_dim = std::ssize(batch)};
  Instruction* merged = b.Scatter(b.Splat(Shape(total->type(), rows), 0),
                                  b.Reshape(FirstEqualRows(vectors, b), batch), updates,
                                  {into_rows}, scatter.callee());
  windows.window_dims = OtherDims(std::ssize(rows), {0});
  windows.index_vector_dim = 1;
  return b.Scatter(total, vectors, merged, {windows}, scatter.callee());
}

class SparseAdder {
 public:
  explicit SparseAdder(const Module& module) : negative_zeros_(module) {}

  Instruction* Rewrite(Instruction& sum, Builder& b) {
    const auto terms = AsSum(sum);
    if (!terms) return nullptr;
    const auto [x, y] = *terms;
    Instruction* result = Add(x, *y, b);
    if (result == nullptr) result = Add(y, *x, b);
    if (result != nullptr) Record(*result, MayHoldNegativeZero(sum));
    return result;
  }

 private:
  Instruction* Add(Instruction* total, const Instruction& term, Builder& b) {
    if (total == &term || !IsSparse(term)) return nullptr;
    Instruction* rest = PlusZero(total, b);
    if (rest == nullptr) return nullptr;
    if (term.is(Opcode::kScatter)) return AddScattered(rest, term, b);
    Instruction* window = term.operand(1);
    const InstructionSpan starts = term.operands().subspan(2);
    return b.DynamicUpdateSlice(rest, Sum(b.DynamicSlice(total, starts, window->dims()), window, b),
                                starts);
  }

  // total + 0.0, or null if that would take a pass over all of it. A chain of sums that begins with
  // a sparse term, and not with zeros, can hold -0.0 only in the window that was written last.
  Instruction* PlusZero(Instruction* total, Builder& b) {
    if (!MayHoldNegativeZero(*total)) return total;
    if (!total->is(Opcode::kDynamicUpdateSlice) || MayHoldNegativeZero(*total->operand(0)) ||
        !IsSmallPart(total->operand(1)->shape().element_count(), *total)) {
      return nullptr;
    }
    Instruction* window = total->operand(1);
    Instruction* cleared = b.DynamicUpdateSlice(total, Sum(window, b.SplatLike(window, 0), b),
                                                total->operands().subspan(2));
    Record(*cleared, false);
    return cleared;
  }

  void Record(const Instruction& built, bool may_hold) {
    built_[{&built.parent(), built.id()}] = may_hold;
  }

  bool MayHoldNegativeZero(const Instruction& value) const {
    const auto found = built_.find({&value.parent(), value.id()});
    return found != built_.end() ? found->second : negative_zeros_.MayBeIn(value);
  }

  NegativeZeros negative_zeros_;
  absl::flat_hash_map<std::pair<const Computation*, int>, bool> built_;
};

}  // namespace

absl::StatusOr<bool> AddSparseTermsInPlace(Module& module) {
  if (!lowering::AnyInstruction(module, IsSparse)) return false;
  SparseAdder adder(module);
  return RewriteOnce(module, {[&](Instruction& op, Builder& b) { return adder.Rewrite(op, b); }});
}

}  // namespace hlojit
