#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {

using enum Opcode;

Computation* Comparator(const Builder& outer, InstructionSpan arrays, CompareAttrs attrs,
                        bool second_key) {
  Builder b = outer.NewComputation("compare");
  std::vector<Instruction*> p;
  for (const Instruction* array : arrays) {
    for (int side = 0; side < 2; ++side) p.push_back(b.Parameter(Shape(array->type())));
  }
  Instruction* first = b.Op(kCompare, {p[0], p[1]}, attrs);
  if (!second_key) return b.Finish(first);
  Instruction* tie = b.Compare(Direction::kEq, p[0], p[1], attrs.type);
  Instruction* second = b.Compare(Direction::kLt, p[2], p[3]);
  // Only the first form is known to order by keys.
  return b.Finish(arrays.size() == 2 ? b.Or(first, b.And(tie, second))
                                     : b.Select(tie, second, first));
}

Instruction* AddSort(Scope& s) {
  Random& random = s.random();
  std::vector<Instruction*> arrays = {s.AnyReal(1)};
  const Shape keys = arrays[0]->shape();
  for (int64_t more = random.Of({0, 0, 1, 2}); more > 0; --more) {
    arrays.push_back(s.Shaped(keys.WithType(s.Type())));
  }
  const bool total = IsFloat(keys.type()) && random.OneIn(2);
  if (total) arrays[0] = s.WithoutNans(arrays[0]);
  const CompareAttrs order{random.Of({Direction::kLt, Direction::kGt}),
                           total ? CompareType::kTotalOrder : CompareType::kDefault};
  const bool second_key = arrays.size() > 1 && IsInteger(arrays[1]->type()) && random.OneIn(2);
  Builder& b = s.builder();
  const int64_t axis = random.Below(keys.rank());
  Instruction* sort =
      b.Op(kSort, arrays, SortAttrs{{axis}, true}, {Comparator(b, arrays, order, second_key)});
  if (!random.OneIn(3)) return sort;
  // Only one end is read.
  Instruction* x =
      arrays.size() == 1 ? sort : b.GetTupleElement(sort, random.Below(std::ssize(arrays)));
  if (random.OneIn(3)) x = b.Reverse(x, {axis});
  const int64_t length = keys.dim(axis), kept = random.Between(0, length / 3);
  return random.OneIn(2) ? b.SliceInDim(x, axis, 0, kept)
                         : b.SliceInDim(x, axis, length - kept, length);
}

Instruction* AddTopK(Scope& s) {
  Instruction* x = s.WithoutNans(s.AnyReal(1));
  return s.builder().Op(kTopK, {x},
                        TopKAttrs{s.random().Between(0, x->dims().back()), !s.random().OneIn(3)});
}

}  // namespace hlojit::fuzz
