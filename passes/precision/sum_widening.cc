#include <algorithm>
#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/passes/precision/precision.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// The type in which one of the arrays is summed, if that is wider than the reducer says.
std::optional<ElementType> WideType(const Instruction& sum, int i) {
  const Computation& adder = *sum.callee();
  const int count = sum.operand_count() / 2;
  const auto any_is = [](auto is, std::initializer_list<ElementType> types) {
    return std::ranges::any_of(types, is);
  };
  if (!any_is(IsNarrowFloat, {adder.parameter(i)->type(), adder.parameter(count + i)->type(),
                              adder.root()->shape().Leaves()[i].type()})) {
    return std::nullopt;
  }
  const bool has_f64 = any_is(
      [](ElementType type) { return type == ElementType::kF64; },
      {sum.shape().Leaves()[i].type(), sum.operand(i)->type(), sum.operand(count + i)->type()});
  return has_f64 ? ElementType::kF64 : ElementType::kF32;
}

// Each array of a variadic reduction with plain ops has a total of its own, so it can be taken
// alone.
Instruction* WidenSum(Instruction& sum, Builder& b) {
  if (!sum.is(Opcode::kReduce) && !sum.is(Opcode::kReduceWindow)) return nullptr;
  const std::optional<std::vector<Opcode>> ops = PlainOps(*sum.callee());
  if (!ops) return nullptr;
  const int count = sum.operand_count() / 2;
  std::vector<std::optional<ElementType>> wide(count);
  for (int i = 0; i < count; ++i) {
    if ((*ops)[i] == Opcode::kAdd) wide[i] = WideType(sum, i);
  }
  if (std::ranges::count(wide, std::optional<ElementType>()) == count) return nullptr;
  const std::vector<Shape> results = sum.shape().Leaves();
  std::vector<Instruction*> totals;
  for (int i = 0; i < count; ++i) {
    const ElementType type = wide[i].value_or(sum.callee()->parameter(i)->type());
    Instruction* total = b.Op(
        sum.opcode(), {b.Convert(sum.operand(i), type), b.Convert(sum.operand(count + i), type)},
        sum.attrs(), {b.Reducer((*ops)[i], type)});
    totals.push_back(b.Convert(total, results[i].type()));
  }
  return count == 1 ? totals[0] : b.Tuple(totals);
}

}  // namespace

absl::StatusOr<bool> WidenSums(Module& module) { return RewriteOnce(module, {WidenSum}); }

}  // namespace hlojit
