// Ops that take arrays apart and put them together. A slice reads from where its elements began.
#include <algorithm>
#include <vector>

#include "hlojit/hlo/match.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

using Ranges = std::vector<SliceDim>;

// How many updates of one array a slice looks behind; an unrolled scan has one for each trip.
constexpr int kMaxUpdatesSearched = 16;

int64_t Last(const SliceDim& range) {
  return range.limit - 1 - (range.limit - 1 - range.start) % range.stride;
}

bool IsWithin(const SliceDim& range, int64_t start, int64_t size) {
  return range.start >= start && Last(range) < start + size;
}

bool IsOutside(const SliceDim& range, int64_t start, int64_t size) {
  return Last(range) < start || range.start >= start + size;
}

// The same elements, for an array that begins at `origin`.
SliceDim From(int64_t origin, const SliceDim& range) {
  return {range.start - origin, Last(range) + 1 - origin, range.stride};
}

Instruction* SliceOfSlice(const Instruction& inner, Ranges ranges, Builder& b) {
  for (size_t d = 0; d < ranges.size(); ++d) {
    const SliceDim& first = inner.attrs<SliceAttrs>().dims[d];
    SliceDim& range = ranges[d];
    // The stride of a single element can be anything, and the product could overflow.
    const int64_t stride = Last(range) == range.start ? 1 : range.stride * first.stride;
    range = {first.start + range.start * first.stride, first.start + Last(range) * first.stride + 1,
             stride};
  }
  return b.Slice(inner.operand(0), std::move(ranges));
}

Instruction* SliceOfConcatenate(const Instruction& concatenate, Ranges ranges, Builder& b) {
  const int64_t d = concatenate.attrs<DimsAttrs>().dims[0];
  int64_t origin = 0;
  for (Instruction* part : concatenate.operands()) {
    if (IsWithin(ranges[d], origin, part->dims()[d])) {
      ranges[d] = From(origin, ranges[d]);
      return b.Slice(part, std::move(ranges));
    }
    origin += part->dims()[d];
  }
  return nullptr;
}

Instruction* SliceOfPad(const Instruction& pad, Ranges ranges, DimSpan dims, Builder& b) {
  bool is_within = true;
  for (size_t d = 0; d < ranges.size(); ++d) {
    const PadDim& padding = pad.attrs<PadAttrs>().dims[d];
    const int64_t size = pad.operand(0)->dims()[d];
    if (padding.interior > 0) return nullptr;
    if (IsOutside(ranges[d], padding.low, size)) return b.Broadcast(pad.operand(1), dims);
    is_within &= IsWithin(ranges[d], padding.low, size);
    ranges[d] = From(padding.low, ranges[d]);
  }
  return is_within ? b.Slice(pad.operand(0), std::move(ranges)) : nullptr;
}

// Only ever reads from an update. Reading the array as it was before one would keep that array
// alive, and the update could not be in place.
Instruction* SliceOfUpdates(const Instruction* updated, const Ranges& ranges, Builder& b) {
  for (int i = 0; i < kMaxUpdatesSearched && updated->is(Opcode::kDynamicUpdateSlice); ++i) {
    const std::optional<DimVector> starts = ConstantStarts(*updated);
    if (!starts) return nullptr;
    Instruction* update = updated->operand(1);
    bool is_within = true;
    bool is_outside = false;
    Ranges within;
    for (size_t d = 0; d < ranges.size(); ++d) {
      is_within &= IsWithin(ranges[d], (*starts)[d], update->dims()[d]);
      is_outside |= IsOutside(ranges[d], (*starts)[d], update->dims()[d]);
      within.push_back(From((*starts)[d], ranges[d]));
    }
    if (is_within) return b.Slice(update, std::move(within));
    if (!is_outside) return nullptr;
    updated = updated->operand(0);
  }
  return nullptr;
}

Instruction* SimplifySlice(Instruction& slice, Builder& b) {
  Instruction* x = slice.operand(0);
  const Ranges& ranges = slice.attrs<SliceAttrs>().dims;
  if (x->dims() == slice.dims()) return x;
  if (const std::optional<BroadcastView> view = AsBroadcast(*x)) {
    Ranges kept;
    for (const int64_t d : view->mapping) kept.push_back(ranges[d]);
    return b.Broadcast(b.Slice(view->source, std::move(kept)), slice.dims(), view->mapping);
  }
  switch (x->opcode()) {
    case Opcode::kSlice:
      return SliceOfSlice(*x, ranges, b);
    case Opcode::kConcatenate:
      return SliceOfConcatenate(*x, ranges, b);
    case Opcode::kPad:
      return SliceOfPad(*x, ranges, slice.dims(), b);
    case Opcode::kIota: {
      const int64_t d = x->attrs<IotaAttrs>().dim;
      return ranges[d].start == 0 && ranges[d].stride == 1 ? b.Iota(slice.shape(), d) : nullptr;
    }
    default:
      return SliceOfUpdates(x, ranges, b);
  }
}

Instruction* SimplifyDynamicSlice(Instruction& slice, Builder& b) {
  Instruction* x = slice.operand(0);
  if (x->is(Opcode::kBroadcast) && x->operand(0)->shape().is_scalar()) {
    return b.Broadcast(x->operand(0), slice.dims());
  }
  const std::optional<DimVector> starts = ConstantStarts(slice);
  if (!starts) return nullptr;
  Ranges ranges;
  for (size_t d = 0; d < starts->size(); ++d) {
    ranges.push_back({(*starts)[d], (*starts)[d] + slice.dims()[d]});
  }
  return b.Slice(x, std::move(ranges));
}

bool MovesNothing(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kConcatenate:
      return instruction.operand_count() == 1;
    case Opcode::kPad:
      return std::ranges::all_of(instruction.attrs<PadAttrs>().dims,
                                 [](const PadDim& padding) { return padding == PadDim(); });
    case Opcode::kReverse:
      return Product(Pick(instruction.dims(), instruction.attrs<DimsAttrs>().dims)) == 1;
    default:
      return false;
  }
}

}  // namespace

std::optional<DimVector> ConstantStarts(const Instruction& instruction) {
  const bool is_update = instruction.is(Opcode::kDynamicUpdateSlice);
  const DimVector& whole = instruction.operand(0)->dims();
  const DimVector& window = is_update ? instruction.operand(1)->dims() : instruction.dims();
  const InstructionSpan operands = instruction.operands().subspan(is_update ? 2 : 1);
  if (operands.size() != whole.size()) return std::nullopt;  // One vector of starts, as of old.
  DimVector starts;
  for (size_t d = 0; d < whole.size(); ++d) {
    const int64_t room = whole[d] - window[d];
    const std::optional<long double> start = room == 0 ? 0 : SplatValue(*operands[d]);
    if (!start) return std::nullopt;
    starts.push_back(static_cast<int64_t>(std::clamp<long double>(*start, 0, room)));
  }
  return starts;
}

Instruction* SimplifySlicing(Instruction& instruction, Builder& b) {
  switch (instruction.opcode()) {
    case Opcode::kSlice:
      return SimplifySlice(instruction, b);
    case Opcode::kDynamicSlice:
      return SimplifyDynamicSlice(instruction, b);
    case Opcode::kDynamicUpdateSlice:
      return instruction.operand(1)->dims() == instruction.dims() ? instruction.operand(1)
                                                                  : nullptr;
    default:
      return MovesNothing(instruction) ? instruction.operand(0) : nullptr;
  }
}

}  // namespace hlojit
