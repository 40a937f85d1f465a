// Recognizes comparators that order by keys: `a.x < b.x || (a.x == b.x && a.y > b.y)` has the keys
// x, ascending, and y, descending. A key may be any elementwise function of one element.
#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// One step of a lexicographic order.
struct SortKey {
  const Instruction* value;  // In the comparator, for one of the two elements.
  bool is_descending;
  bool is_total_order;
  std::vector<Instruction*> comparisons;  // Its order and, unless it is the last key, its equality.
};

// The most significant first. Empty if the comparator has another form.
std::vector<SortKey> FindSortKeys(const Computation& comparator);

// Such a comparison is no order at all once it meets a NaN.
inline bool IsPartialOrder(const SortKey& key) {
  return IsFloat(key.value->type()) && !key.is_total_order;
}

}  // namespace hlojit
