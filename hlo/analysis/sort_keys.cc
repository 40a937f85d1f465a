#include "hlojit/hlo/analysis/sort_keys.h"

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace hlojit {
namespace {

using enum Opcode;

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

}  // namespace

std::vector<SortKey> FindSortKeys(const Computation& comparator) {
  return KeyFinder(comparator).Find(comparator.root());
}

}  // namespace hlojit
