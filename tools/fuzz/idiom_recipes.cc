// Idioms of several ops that the compiler treats as a whole, and that chance would hardly ever put
// together. Each makes arrays of its own, since it needs them to have a certain size.
#include <algorithm>
#include <vector>

#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kPred, ElementType::kS32, ElementType::kS64;

// The order of the operands shows in the result.
Instruction* Mix(Builder& b, Instruction* x, Instruction* y) {
  return x->type() == kPred ? b.And(x, b.Not(y)) : b.Subtract(x, y);
}

std::vector<Instruction*> Starts(Builder& b, DimSpan starts) {
  std::vector<Instruction*> scalars;
  for (int64_t start : starts) scalars.push_back(b.Scalar(kS32, start));
  return scalars;
}

Instruction* Window(Builder& b, Instruction* x, DimSpan starts, DimSpan sizes) {
  std::vector<SliceDim> ranges;
  for (size_t d = 0; d < starts.size(); ++d) ranges.push_back({starts[d], starts[d] + sizes[d]});
  return b.Slice(x, ranges);
}

// Two dimensions of about these sizes, and perhaps a short third one somewhere.
Instruction* Grid(Scope& s, DimVector dims) {
  for (int64_t& size : dims) size += s.random().Below(20);
  if (s.random().OneIn(3)) dims.push_back(s.random().Between(1, 4));
  Instruction* x = s.Shaped(Shape(s.RealType(), dims));
  return Mix(s.builder(), x, s.Shaped(x->shape()));  // A temporary, which may be overwritten.
}

}  // namespace

// The inside of a grid is replaced by a mix of its neighbours, in the same grid or in another.
Instruction* AddStencil(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  Instruction* source = Grid(s, {20, 20});
  Instruction* target = random.OneIn(2) ? source : Mix(b, s.Shaped(source->shape()), source);
  DimVector inside = source->dims();
  for (int64_t& size : inside) size -= std::min(size - 1, random.Of<int64_t>({0, 2, 2, 3}));
  const auto somewhere = [&] {
    DimVector starts;
    for (size_t d = 0; d < inside.size(); ++d) {
      starts.push_back(random.Between(0, source->dims()[d] - inside[d]));
    }
    return starts;
  };
  Instruction* left = Window(b, source, somewhere(), inside);
  Instruction* values = Mix(b, left, Window(b, source, somewhere(), inside));
  if (random.OneIn(2)) s.Offer(Mix(b, values, s.Shaped(values->shape())));
  return b.DynamicUpdateSlice(target, values, Starts(b, somewhere()));
}

// Each row is mixed with the one before, in a loop that Python has unrolled.
Instruction* AddUnrolledSweep(Scope& s) {
  Builder& b = s.builder();
  Instruction* x = Grid(s, {30, 24});
  DimVector row = x->dims();
  DimVector at(row.size());
  for (row[0] = 1; at[0] + 1 < x->dims()[0];) {
    Instruction* before = Window(b, x, at, row);
    ++at[0];
    x = b.DynamicUpdateSlice(x, Mix(b, before, Window(b, x, at, row)), Starts(b, at));
  }
  return x;
}

// The same in a while loop, along any dimension, and with a second array that is only read.
Instruction* AddSweepLoop(Scope& s) {
  using lowering::ReadAt;
  Instruction* x = Grid(s, {12, 12});
  const int64_t d = s.random().Below(x->shape().rank());
  const int64_t lag = s.random().Between(-2, 2);
  const auto step = [&](Builder& b, Expr i, InstructionSpan inputs,
                        InstructionSpan state) -> lowering::Values {
    Instruction* before = ReadAt(b, state[0], (i - lag).get(), d);
    Instruction* line = Mix(b, before, ReadAt(b, inputs[0], i.get(), d));
    return {lowering::WriteAt(b, state[0], line, i.get(), d)};
  };
  return lowering::ForLoop(s.builder(), x->dims()[d], {s.Shaped(x->shape())}, {x}, step)[0];
}

// The distances of all pairs of two sets of points, reduced along either set or both. Now and then
// there are too many to store.
Instruction* AddPairwise(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  const bool is_huge = s.depth() == 0 && random.OneIn(40);
  const DimVector dims =
      is_huge ? DimVector{random.Between(1025, 1040), 1025, 1}
              : DimVector{random.Between(8, 40), random.Between(14, 70), random.Of({2, 3, 5, 17})};
  const auto points = [&](int64_t d) {
    return b.Broadcast(s.Shaped(Shape(kS64, {dims[d], dims[2]})), dims, {d, 2});
  };
  const auto sum = [&](Instruction* x, DimSpan over) {
    return b.Reduce(x, b.Scalar(kS64, 0), over, b.Reducer(kAdd, kS64));
  };
  Instruction* x = points(0);
  Instruction* offsets = b.Subtract(x, points(1));
  Instruction* distances = sum(b.Multiply(offsets, offsets), {2});
  if (random.OneIn(2)) s.Offer(sum(distances, {1}));
  return sum(distances, random.Of<DimVector>({{0}, {0}, {1}, {0, 1}}));
}

}  // namespace hlojit::fuzz
