#include "hlojit/runtime/plans/sort_plan.h"

#include <algorithm>
#include <utility>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/sort.h"

namespace hlojit {
namespace {

// Every operand and result, each of which a row touches only its own part of.
std::vector<RoutineBuffer> RowLocalBuffers(const Instruction& op) {
  using enum RoutineBuffer::Kind;
  std::vector<RoutineBuffer> buffers;
  for (int i = 0; i < op.operand_count(); ++i) buffers.push_back({kOperand, i, false, true});
  for (int i = 0; i < op.shape().elements().size(); ++i) {
    buffers.push_back({kResult, i, true, true});
  }
  return buffers;
}

bool IsSortByKeys(const Instruction& call, int key_count) {
  if (key_count < 1 || key_count == call.operand_count()) return false;
  const DimVector& dims = call.operand(0)->dims();
  if (dims.empty() || Product(dims) == 0 || dims.back() > kMaxSortLength) return false;
  for (int i = 0; i < call.operand_count(); ++i) {
    const Shape& shape = call.operand(i)->shape();
    if (shape.dims() != dims || IsComplex(shape.type())) return false;
    if (i < key_count ? !IsUnsigned(shape.type())
                      : shape != call.shape().elements()[i - key_count]) {
      return false;
    }
  }
  return true;
}

// Masks that make the wanted elements the smallest as unsigned integers.
void SetKeyFunction(ElementType type, bool largest, TopKParams& params) {
  const uint64_t all_ones = ~uint64_t{0} >> (64 - BitWidth(type));
  params.sign_bit = all_ones ^ (all_ones >> 1);
  if (IsSigned(type) || (IsFloat(type) && FormatOf(type).has_sign)) {
    params.mask_if_clear = params.sign_bit;
    params.mask_if_set = IsFloat(type) ? all_ones : params.sign_bit;
  }
  if (largest) {
    params.mask_if_clear ^= all_ones;
    params.mask_if_set ^= all_ones;
  }
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanSortByKeys(const Instruction& call, const MachineModel& machine) {
  const int array_count = call.shape().elements().size();
  const int key_count = call.operand_count() - array_count;
  if (!IsSortByKeys(call, key_count)) {
    return InvalidArgument(kSortByKeysTarget, " takes unsigned keys and then real arrays, all of ",
                           "one non-empty size, and gives a tuple of those arrays");
  }
  const Shape& shape = call.operand(0)->shape();
  const SortParams params{shape.dims().back(), key_count, array_count};
  std::string sizes;
  for (const Instruction* operand : call.operands()) sizes.push_back(ByteWidth(operand->type()));
  const int widest_key = *std::max_element(sizes.begin(), sizes.begin() + key_count);
  return RoutinePlan{
      .calls = {{.symbol = "hlojit_sort",
                 .function = hlojit_sort,
                 .params = ParamBytes(params) + sizes,
                 .buffers = RowLocalBuffers(call),
                 .split = {.rows = shape.element_count() / params.length,
                           .nanoseconds =
                               machine.radix_sort_nanoseconds * key_count * shape.element_count()},
                 .workspace_bytes = RadixSortWorkspaceBytes(params.length, widest_key)}}};
}

RoutinePlan PlanTopK(const Instruction& top_k, VectorUnit unit, const MachineModel& machine) {
  const Shape& shape = top_k.operand(0)->shape();
  const auto [k, largest] = top_k.attrs<TopKAttrs>();
  if (k == 0 || shape.element_count() == 0) return {};
  TopKParams params{.length = shape.dims().back(),
                    .k = k,
                    .element_bytes = ByteWidth(shape.type()),
                    .use_avx2 = unit != VectorUnit::kBaseline};
  SetKeyFunction(shape.type(), largest, params);
  const int64_t rows = shape.element_count() / params.length;
  // Besides the k that it keeps, a row handles several times as many on the way.
  const double per_row =
      machine.top_k_scan_nanoseconds * params.length + 4 * machine.radix_sort_nanoseconds * k;
  return {.calls = {{.symbol = "hlojit_top_k",
                     .function = hlojit_top_k,
                     .params = ParamBytes(params),
                     .buffers = RowLocalBuffers(top_k),
                     .split = {.rows = rows, .nanoseconds = per_row * rows},
                     .workspace_bytes = TopKWorkspaceBytes(params)}}};
}

}  // namespace hlojit
