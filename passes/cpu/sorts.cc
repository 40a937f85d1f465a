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
#include "hlojit/hlo/analysis/sort_keys.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/expression.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/rewriter.h"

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
  const std::vector<SortKey> keys = FindSortKeys(*sort.callee());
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

absl::StatusOr<bool> MoveSortAxesLast(Module& module) {
  return RewriteOnce(module, {SortAlongLastAxis});
}

absl::StatusOr<bool> ExtractSortKeys(Module& module) { return RewriteOnce(module, {SortByKeys}); }

}  // namespace hlojit
