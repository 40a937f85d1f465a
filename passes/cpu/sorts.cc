#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/analysis/sort_keys.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/expression.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using enum Opcode;

// `arrays` as the result of `sort`, which is a tuple unless there is only one.
Instruction* AsResultOf(const Instruction& sort, InstructionSpan arrays, Builder& b) {
  return sort.shape().is_tuple() ? b.Tuple(arrays) : arrays[0];
}

Instruction* SortAlongLastAxis(Instruction& sort, Builder& b) {
  if (!sort.is(kSort)) return nullptr;
  const int64_t last = sort.operand(0)->shape().rank() - 1;
  const auto& [dims, is_stable] = sort.attrs<SortAttrs>();
  if (dims[0] == last) return nullptr;
  DimVector swap = Sequence(last + 1);
  std::swap(swap[dims[0]], swap[last]);
  std::vector<Instruction*> arrays;
  for (Instruction* operand : sort.operands()) arrays.push_back(b.Transpose(operand, swap));
  Instruction* sorted = b.Op(kSort, arrays, SortAttrs{{last}, is_stable}, sort.callees());
  for (int i = 0; i < arrays.size(); ++i) {
    arrays[i] =
        b.Transpose(sorted->shape().is_tuple() ? b.GetTupleElement(sorted, i) : sorted, swap);
  }
  return AsResultOf(sort, arrays, b);
}

// Unsigned integers that ascend as `x` is to be ordered.
Instruction* OrderedBits(Expr x, const SortKey& key) {
  const ElementType type = x->type();
  Expr bits = type == ElementType::kPred ? x.Convert(ElementType::kU8)
                                         : x.Bitcast(UnsignedType(BitWidth(type)));
  const uint64_t sign = uint64_t{1} << (BitWidth(type) - 1);
  if (IsSigned(type)) bits = bits ^ sign;
  if (IsFloat(type) && FormatOf(type).has_sign) bits = Select(bits >= sign, !bits, bits ^ sign);
  return (key.is_descending ? !bits : bits).get();
}

// Some places along one axis.
struct Span {
  int64_t begin, end;
};

// The places along `axis` that the users of `value`, which has `length` of them, can tell anything
// about. `depth` bounds the search.
Span SpanRead(const Instruction& value, int64_t axis, int64_t length, int depth = 6) {
  if (depth == 0 || value.parent().root() == &value) return {0, length};
  Span all = {length, 0};
  for (const auto& [user, index] : value.uses()) {
    Span span = {0, length};
    if (user->is(kSlice)) {
      const SliceDim& slice = user->attrs<SliceAttrs>().dims[axis];
      span = {slice.start, slice.limit};
    } else if (user->is(kTranspose)) {
      const DimVector& order = user->attrs<DimsAttrs>().dims;
      span = SpanRead(*user, std::ranges::find(order, axis) - order.begin(), length, depth - 1);
    } else if (user->is(kGetTupleElement) || user->is(kConvert) || user->is(kNegate) ||
               user->is(kReverse)) {
      span = SpanRead(*user, axis, length, depth - 1);
      if (user->is(kReverse) && std::ranges::count(user->attrs<DimsAttrs>().dims, axis) > 0) {
        span = {length - span.end, length - span.begin};
      }
    }
    all = {std::min(all.begin, span.begin), std::max(all.end, span.end)};
  }
  return all;
}

// In each row of `array`, the elements that the same row of `indices` names.
Instruction* TakeAlongRows(Instruction* array, Instruction* indices, Builder& b) {
  const int64_t last = array->shape().rank() - 1;
  const IndexedWindows windows = {.collapsed_dims = {last},
                                  .index_map = {last},
                                  .operand_batching = Sequence(last),
                                  .indices_batching = Sequence(last),
                                  .index_vector_dim = last + 1};
  return b.Gather(array, indices, {windows, DimVector(last + 1, 1)});
}

// A sort of which only a short head or tail is read, as a topk. The other places hold zeros.
Instruction* SelectEnd(Instruction& sort, Instruction* key, Builder& b) {
  constexpr int64_t kLengthPerKept = 4;  // With more kept, selecting costs as much as sorting.
  const int64_t last = key->shape().rank() - 1;
  const int64_t length = key->dims().back();
  const Span span = SpanRead(sort, last, length);
  const bool is_tail = length - span.begin < span.end;
  const int64_t k = is_tail ? length - span.begin : span.end;
  if (k < 1 || k * kLengthPerKept > length) return nullptr;

  // Among equal keys topk prefers the first, and the tail of a stable sort has the last.
  const auto from_end = [&](Instruction* x) { return is_tail ? b.Reverse(x, {last}) : x; };
  Instruction* top = b.Op(kTopK, {from_end(key)}, TopKAttrs{k, /*largest=*/is_tail});
  Expr indices(b, from_end(b.GetTupleElement(top, 1)));
  if (is_tail) indices = (length - 1) - indices;
  std::vector<PadDim> padding(last + 1);
  (is_tail ? padding[last].low : padding[last].high) = length - k;
  std::vector<Instruction*> arrays;
  for (Instruction* array : sort.operands()) {
    arrays.push_back(
        b.Pad(TakeAlongRows(array, indices.get(), b), b.Scalar(array->type(), 0), padding));
  }
  return AsResultOf(sort, arrays, b);
}

// One array for each key, whose rows ascend in the order that `comparator` gives those of `arrays`.
std::vector<Instruction*> KeyArrays(const Computation& comparator, absl::Span<const SortKey> keys,
                                    InstructionSpan arrays, Builder& b) {
  // Each array stands for both elements of a pair. The values that are no key's stay unused.
  std::vector<Instruction*> pairs;
  for (Instruction* array : arrays) pairs.insert(pairs.end(), 2, array);
  const std::vector<Instruction*> steps = MapEachStep(b, comparator, pairs);
  std::vector<Instruction*> bits;
  for (const SortKey& key : keys) bits.push_back(OrderedBits({b, steps[key.value->id()]}, key));
  return bits;
}

// The transpose that the routine can do without, or the identity. It sorts short lines by one key
// along any axis, eight at a time.
DimVector NeedlessTranspose(const Instruction& x, int key_count) {
  constexpr int64_t kMaxLength = 2048;  // Longer ones would leave the cache between two uses.
  const int64_t length = x.dims().back();
  const bool is_needless = x.is(kTranspose) && key_count == 1 && length <= kMaxLength &&
                           x.shape().element_count() >= 8 * length;
  return is_needless ? x.attrs<DimsAttrs>().dims : Sequence(x.shape().rank());
}

Instruction* SortByKeys(Instruction& sort, Builder& b) {
  if (!sort.is(kSort)) return nullptr;
  const DimVector& dims = sort.operand(0)->dims();
  if (sort.attrs<SortAttrs>().dims[0] != dims.size() - 1 || Product(dims) == 0 ||
      dims.back() > std::numeric_limits<int32_t>::max()) {
    return nullptr;
  }
  const std::vector<SortKey> keys = FindSortKeys(*sort.callee());
  if (keys.empty() || std::ranges::any_of(keys, IsPartialOrder)) return nullptr;
  if (keys.size() == 1) {
    Instruction* key = KeyArrays(*sort.callee(), keys, sort.operands(), b)[0];
    if (Instruction* end = SelectEnd(sort, key, b)) return end;
  }

  const DimVector order = NeedlessTranspose(*sort.operand(0), keys.size());
  const DimVector inverse = Inverse(order);
  std::vector<Instruction*> arrays;
  for (Instruction* operand : sort.operands()) arrays.push_back(b.Transpose(operand, inverse));
  std::vector<Instruction*> operands = KeyArrays(*sort.callee(), keys, arrays, b);
  std::vector<int> read;
  std::vector<Shape> shapes;
  for (int i = 0; i < arrays.size(); ++i) {
    if (!IsResultUsed(sort, i)) continue;
    read.push_back(i);
    operands.push_back(arrays[i]);
    shapes.push_back(arrays[i]->shape());
  }
  Instruction* call = b.OpWithShape(
      kCustomCall, Shape::Tuple(shapes), operands,
      CustomCallAttrs{std::string(kSortByKeysTarget), absl::StrCat("{axis = ", order.back(), "}")});
  std::vector<Instruction*> results(sort.operands().begin(), sort.operands().end());
  for (int i = 0; i < read.size(); ++i)
    results[read[i]] = b.Transpose(b.GetTupleElement(call, i), order);
  return AsResultOf(sort, results, b);
}

}  // namespace

absl::StatusOr<bool> MoveSortAxesLast(Module& module) {
  return RewriteOnce(module, {SortAlongLastAxis, SkipTuple});
}

absl::StatusOr<bool> ExtractSortKeys(Module& module) { return RewriteOnce(module, {SortByKeys}); }

}  // namespace hlojit
