#include "hlojit/runtime/plans/sort_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/batch_sort.h"
#include "hlojit/runtime/routines/sort.h"

namespace hlojit {
namespace {

// Sharing a row among threads adds a third to the work, which more rows than this would not repay.
constexpr int64_t kMaxSharedRows = 3;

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

// Of sorting all rows by the network, whose log^2 rounds cost less than a radix sort's few passes
// unless the rows are long or leave columns idle.
double BatchSortNanoseconds(int64_t rows, int64_t length, VectorUnit unit,
                            const MachineModel& machine) {
  if (length > kMaxBatchSortLength) return HUGE_VAL;
  constexpr double kCyclesToMove = 3;  // An element into the network and out.
  const double levels = std::log2(length + 1);
  const double cycles = kCyclesToMove + levels * (levels + 1) * 3 / VectorBytes(unit);
  const int64_t batches = (rows - 1) / kSortColumns + 1;
  return cycles / machine.cycles_per_nanosecond * batches * kSortColumns * length;
}

// `whole`, which sorts each row on one thread, as three calls that share each among many.
RoutinePlan ShareRows(const RoutineCall& whole, SortParams params, const std::string& sizes) {
  using enum RoutineBuffer::Kind;
  using enum SortParams::Method;
  const int64_t rows = whole.split.rows;
  const int64_t item_bytes = whole.workspace_bytes / params.length / 2;
  const auto call = [&](SortParams::Method method, RowSplit split, int64_t workspace_bytes) {
    params.method = method;
    std::vector<RoutineBuffer> buffers;
    for (const RoutineBuffer& buffer : whole.buffers) {
      if (method == kParts || !buffer.is_written)
        buffers.push_back({buffer.kind, buffer.index, buffer.is_written});
    }
    buffers.push_back({kTemporary, method == kParts ? 3 : 0, /*is_written=*/method != kPartition});
    for (int i = 1; method != kSample && i <= 2; ++i)
      buffers.push_back({kTemporary, i, method == kPartition});
    return RoutineCall{whole.symbol, whole.function, ParamBytes(params) + sizes,
                       buffers,      split,          workspace_bytes};
  };
  const double nanoseconds = whole.split.nanoseconds;
  return {
      .temporary_bytes = {rows * int64_t{sizeof(SortSplitters)}, rows * int64_t{sizeof(SortBounds)},
                          rows * params.length * item_bytes, rows * whole.workspace_bytes},
      .calls = {call(kSample, {.rows = rows}, 0),
                call(kPartition, {.rows = rows * kSortParts, .nanoseconds = nanoseconds / 3},
                     params.length / kSortParts + 1),
                call(kParts, {.rows = rows * kSortParts, .nanoseconds = nanoseconds},
                     2 * UsualPartLimit(params.length) * item_bytes)}};
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanSortByKeys(const Instruction& call, VectorUnit unit,
                                           const MachineModel& machine) {
  const int array_count = call.shape().elements().size();
  const int key_count = call.operand_count() - array_count;
  if (!IsSortByKeys(call, key_count)) {
    return InvalidArgument(kSortByKeysTarget, " takes unsigned keys and then real arrays, all of ",
                           "one non-empty size, and gives a tuple of those arrays");
  }
  const Shape& shape = call.operand(0)->shape();
  const int64_t* given_axis = call.call_options().Find<int64_t>("axis");
  const int64_t axis = given_axis != nullptr ? *given_axis : shape.rank() - 1;
  const bool is_batchable =
      axis >= 0 && axis < shape.rank() && key_count == 1 && shape.dim(axis) <= kMaxBatchSortLength;
  if (axis != shape.rank() - 1 && !is_batchable) {
    return InvalidArgument(kSortByKeysTarget,
                           " sorts along the last axis or, by one key, along another of at most ",
                           kMaxBatchSortLength, " elements");
  }
  const int64_t length = shape.dim(axis);
  const int64_t inner = RowMajorStrides(shape.dims())[axis];
  const int64_t rows = shape.element_count() / length;
  std::string sizes;
  for (const Instruction* operand : call.operands()) sizes.push_back(ByteWidth(operand->type()));
  const int widest_key = *std::max_element(sizes.begin(), sizes.begin() + key_count);

  SortParams params{.length = length,
                    .inner = inner,
                    .key_count = key_count,
                    .array_count = array_count,
                    .method = SortParams::Method::kRows,
                    .vector_bytes = VectorBytes(unit)};
  RoutineCall sort = {
      .symbol = "hlojit_sort",
      .function = hlojit_sort,
      .buffers = RowLocalBuffers(call),
      .split = {.rows = rows,
                .nanoseconds = machine.radix_sort_nanoseconds * key_count * shape.element_count()},
      .workspace_bytes = RadixSortWorkspaceBytes(length, widest_key)};
  const double by_batches = BatchSortNanoseconds(rows, length, unit, machine);
  if (is_batchable && (inner > 1 || by_batches < sort.split.nanoseconds)) {
    for (RoutineBuffer& buffer : sort.buffers) buffer.is_row_local = inner == 1;
    params.method = SortParams::Method::kBatches;
    sort.split = {rows, kSortColumns, kSortColumns, by_batches};
    sort.workspace_bytes = BatchSort::WorkspaceBytes(length);
  } else if (rows <= kMaxSharedRows &&
             sort.split.nanoseconds / rows > kSortParts * machine.thread_nanoseconds) {
    return ShareRows(sort, params, sizes);
  }
  sort.params = ParamBytes(params) + sizes;
  return RoutinePlan{.calls = {sort}};
}

RoutinePlan PlanTopK(const Instruction& top_k, VectorUnit unit, const MachineModel& machine) {
  const Shape& shape = top_k.operand(0)->shape();
  const auto [k, largest] = top_k.attrs<TopKAttrs>();
  if (k == 0 || shape.element_count() == 0) return {};
  TopKParams params{.length = shape.dims().back(),
                    .k = k,
                    .element_bytes = ByteWidth(shape.type()),
                    .vector_bytes = static_cast<int16_t>(VectorBytes(unit))};
  SetKeyFunction(shape.type(), largest, params);
  const int64_t rows = shape.element_count() / params.length;
  // Besides the k that it keeps, a row handles several times as many on the way, and never few.
  const double per_row = machine.top_k_scan_nanoseconds * params.length +
                         machine.radix_sort_nanoseconds * (4 * k + 16);
  const double by_batches = BatchSortNanoseconds(rows, params.length, unit, machine);
  params.sorts_batches = by_batches < per_row * rows;
  const RowSplit split = params.sorts_batches
                             ? RowSplit{rows, kSortColumns, kSortColumns, by_batches}
                             : RowSplit{.rows = rows, .nanoseconds = per_row * rows};
  return {.calls = {{.symbol = "hlojit_top_k",
                     .function = hlojit_top_k,
                     .params = ParamBytes(params),
                     .buffers = RowLocalBuffers(top_k),
                     .split = split,
                     .workspace_bytes = TopKWorkspaceBytes(params)}}};
}

}  // namespace hlojit
