#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/passes/lowering/expression.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/scalar_code.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Expr;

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

// One step of a lexicographic order.
struct SortKey {
  const Instruction* value;  // In the comparator, for one of the two elements.
  bool is_descending;
  bool is_total_order;
  std::vector<Instruction*> comparisons;  // Its order and, unless it is the last key, its equality.
};

// Finds the keys by which a comparator orders its two elements.
class KeyFinder {
 public:
  explicit KeyFinder(const Computation& comparator) : facts_(comparator.id_limit()) {
    absl::flat_hash_map<std::string, int> functions;
    for (const Instruction* op : comparator.PostOrder()) {
      Facts& facts = facts_[op->id()];
      std::string text = absl::StrCat(Name(op->opcode()), " ", op->shape().ToString());
      for (const Instruction* operand : op->operands()) {
        facts.sides |= facts_[operand->id()].sides;
        absl::StrAppend(&text, " ", facts_[operand->id()].function);
      }
      text += ";";
      if (op->is(kParameter)) {
        const int64_t number = op->attrs<ParameterAttrs>().number;
        facts.sides = number % 2 == 0 ? kFirst : kSecond;
        absl::StrAppend(&text, number / 2);
      } else {
        AppendKey(op->attrs(), text);
      }
      const bool is_plain = op->has(kElementwise) || op->is(kBitcastConvert) ||
                            op->is(kParameter) || op->is(kConstant);
      if (!is_plain || !op->shape().is_scalar()) facts.sides = kFirst | kSecond;
      facts.function = functions.try_emplace(text, functions.size()).first->second;
    }
  }

  // Follows before(a) | (equal(a) & (before(b) | ...)). Empty if `order` has another form.
  std::vector<SortKey> Find(Instruction* order) const {
    std::vector<SortKey> keys;
    while (order->is(kOr)) {
      const int tie_side = order->operand(0)->is(kAnd) ? 0 : 1;
      const Instruction& tie = *order->operand(tie_side);
      std::optional<SortKey> key = AsKey(*order->operand(1 - tie_side));
      if (!key || !tie.is(kAnd)) return {};
      const int equal_side = IsEquality(*tie.operand(0), *key) ? 0 : 1;
      if (!IsEquality(*tie.operand(equal_side), *key)) return {};
      key->comparisons.push_back(tie.operand(equal_side));
      keys.push_back(*key);
      order = tie.operand(1 - equal_side);
    }
    const std::optional<SortKey> key = AsKey(*order);
    if (!key) return {};
    keys.push_back(*key);
    return keys;
  }

 private:
  static constexpr int kFirst = 1, kSecond = 2;

  struct Facts {
    int function = 0;  // The same for two values that differ only in which element they are of.
    int sides = 0;     // The elements that the value depends on.
  };

  const Facts& Of(const Instruction* op) const { return facts_[op->id()]; }

  // Whether `op` compares one function of the one element with the same function of the other.
  bool ComparesAlike(const Instruction& op) const {
    if (!op.is(kCompare)) return false;
    const Facts& x = Of(op.operand(0));
    const Facts& y = Of(op.operand(1));
    return x.function == y.function &&
           ((x.sides == kFirst && y.sides == kSecond) || (x.sides == kSecond && y.sides == kFirst));
  }

  std::optional<SortKey> AsKey(Instruction& op) const {
    if (!ComparesAlike(op)) return std::nullopt;
    const auto [direction, type] = op.attrs<CompareAttrs>();
    if (direction != Direction::kLt && direction != Direction::kGt) return std::nullopt;
    const bool is_swapped = Of(op.operand(0)).sides == kSecond;
    return SortKey{op.operand(0),
                   (direction == Direction::kGt) != is_swapped,
                   type == CompareType::kTotalOrder,
                   {&op}};
  }

  bool IsEquality(const Instruction& op, const SortKey& key) const {
    if (!ComparesAlike(op)) return false;
    const auto [direction, type] = op.attrs<CompareAttrs>();
    return direction == Direction::kEq &&
           (type == CompareType::kTotalOrder) == key.is_total_order &&
           Of(op.operand(0)).function == Of(key.value).function;
  }

  std::vector<Facts> facts_;
};

// Such a comparison is no order at all once it meets a NaN.
bool IsPartialOrder(const SortKey& key) {
  return IsFloat(key.value->type()) && !key.is_total_order;
}

Instruction* OrderNans(Instruction& sort, Builder& b) {
  const auto keys_of = [](const Computation& c) { return KeyFinder(c).Find(c.root()); };
  if (!sort.is(kSort) || std::ranges::none_of(keys_of(*sort.callee()), IsPartialOrder)) {
    return nullptr;
  }
  Computation* comparator = b.module().AddClone(*sort.callee());
  for (const SortKey& key : keys_of(*comparator)) {
    if (!IsPartialOrder(key)) continue;
    for (Instruction* comparison : key.comparisons) {
      Builder inner(*comparison);
      // The total order tells apart the two zeros, and NaNs by their bits.
      const auto canonical = [&](int i) {
        const Expr x(inner, comparison->operand(i));
        return Select(x != x, NAN, Select(x == 0, 0, x)).get();
      };
      comparison->ReplaceUsesWith(inner.Compare(comparison->attrs<CompareAttrs>().direction,
                                                canonical(0), canonical(1),
                                                CompareType::kTotalOrder));
    }
  }
  comparator->RemoveDeadInstructions();
  sort.set_callee(0, comparator);
  return &sort;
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

Instruction* SortByKeys(Instruction& sort, Builder& b) {
  if (!sort.is(kSort)) return nullptr;
  const DimVector& dims = sort.operand(0)->dims();
  if (sort.attrs<SortAttrs>().dims[0] != dims.size() - 1 || Product(dims) == 0 ||
      dims.back() > std::numeric_limits<int32_t>::max()) {
    return nullptr;
  }
  const std::vector<SortKey> keys = KeyFinder(*sort.callee()).Find(sort.callee()->root());
  if (keys.empty() || std::ranges::any_of(keys, IsPartialOrder)) return nullptr;

  // Each operand stands for both elements of a pair. The values that are no key's stay unused.
  std::vector<Instruction*> pairs;
  for (Instruction* operand : sort.operands()) pairs.insert(pairs.end(), 2, operand);
  const std::vector<Instruction*> arrays = MapEachStep(b, *sort.callee(), pairs);
  std::vector<Instruction*> operands;
  for (const SortKey& key : keys)
    operands.push_back(OrderedBits({b, arrays[key.value->id()]}, key));
  operands.insert(operands.end(), sort.operands().begin(), sort.operands().end());
  Instruction* call = b.OpWithShape(kCustomCall, Shape::Tuple(sort.shape().Leaves()), operands,
                                    CustomCallAttrs{std::string(kSortByKeysTarget)});
  return sort.shape().is_tuple() ? call : b.GetTupleElement(call, 0);
}

}  // namespace

absl::StatusOr<bool> OrderNansInSorts(Module& module) { return RewriteOnce(module, {OrderNans}); }

absl::StatusOr<bool> MoveSortAxesLast(Module& module) {
  return RewriteOnce(module, {SortAlongLastAxis});
}

absl::StatusOr<bool> ExtractSortKeys(Module& module) { return RewriteOnce(module, {SortByKeys}); }

}  // namespace hlojit
