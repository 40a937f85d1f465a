// Which operand elements each element of an instruction is made from.
//
// A point may lie outside its array, as under the edge of a pad. The element there is then
// unspecified, and whoever asked for it discards it.
#pragma once

#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/index.h"

namespace hlojit {

// An array's dimensions; of a variadic op's tuple, those that its arrays share.
const DimVector& ResultDims(const Instruction& instruction);

// Whether each element is accumulated over taps: reduce, reduce-window, dot and convolution.
bool IsAccumulation(const Instruction& instruction);
// The sizes of the loops over one element's taps, outermost first.
DimVector TapDims(const Instruction& accumulation);

// A reduce-window that is a running total along one dimension. Its one tap loop runs along that
// dimension, and yields an element at each step.
struct Prefix {
  int64_t dim;
  bool reversed;
};
std::optional<Prefix> AsPrefix(const Instruction& instruction);

// A dimension along which every position of a window reaches the same end. The `running-totals`
// pass turns such a window into a Prefix.
std::optional<Prefix> RunningDimension(const Window& window, DimSpan operand, DimSpan result);

// Holds where 0 <= index < size.
struct Guard {
  Index index;
  int64_t size;
};

struct Read {
  const Instruction* array;
  Point point;
  std::vector<Guard> guards;  // The element is used only where all of these hold.
};

// What the element at `point` reads; of an accumulation, what its tap `tap` reads, which leaves out
// the initial values. The data comes first, in operand order, and then any start indices. Of a
// scatter, `point` is in the updates, and the operands are read where they are to be written.
std::vector<Read> ReadsOf(IndexPool& pool, const Instruction& instruction, const Point& point,
                          const Point& tap = {});

// Where a dynamic-update-slice puts the first element of its update.
Point UpdateStart(IndexPool& pool, const Instruction& update_slice);

}  // namespace hlojit
