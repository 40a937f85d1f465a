#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/tools/fuzz/random.h"

namespace hlojit::fuzz {

// What one module draws from. Few sizes and types make values fit each other.
struct Palette {
  DimVector sizes;
  std::vector<ElementType> types;
  int64_t max_elements = 0;
  bool fills_arrays = false;  // New arrays have at least a quarter of that many.
};

// A computation being generated, and the arrays in it that further ops may use. The semantics fix
// each of those to the bit, apart from the sign and payload of a NaN.
class Scope {
 public:
  // The entry's scope, which alone can add parameters.
  Scope(Random& random, const Palette& palette, Builder builder)
      : random_(random), palette_(palette), builder_(std::move(builder)) {}
  // The scope of a new computation, which this one will call.
  Scope Nested(std::string name) const;

  Random& random() const { return random_; }
  Builder& builder() { return builder_; }
  int depth() const { return depth_; }
  int64_t max_elements() const { return palette_.max_elements; }

  int64_t Size() { return random_.From(palette_.sizes); }
  ElementType Type() { return random_.From(palette_.types); }
  ElementType RealType() { return ComponentType(Type()); }
  DimVector Dims(int64_t rank);

  // Offers the arrays in `value` to later ops, unless they are too large. Null is ignored.
  void Offer(Instruction* value);
  // The arrays offered that nothing uses yet, and a few of the others.
  std::vector<Instruction*> Results();

  // An array, most often a recent one.
  Instruction* Any(int64_t min_rank = 0);
  Instruction* AnyReal(int64_t min_rank = 0);
  // An array of just this shape, made from another if need be.
  Instruction* Shaped(const Shape& shape);
  Instruction* Constant(const Shape& shape);
  // Integers that are mostly, but not always, from 0 to `limit`.
  Instruction* Indices(DimSpan dims, int64_t limit);

  // `x`, or for floats something made from it: integers, no larger than `limit` or 7. Sums of those
  // are exact in any order.
  Instruction* SmallIntegers(Instruction* x, double limit);
  // `x` with any NaN replaced, for ops that would show its bits.
  Instruction* WithoutNans(Instruction* x);
  // Records that `x` holds integers of at most this magnitude.
  void SetBound(const Instruction* x, double bound) { bounds_[x] = bound; }
  // That magnitude, or infinity if `x` may hold fractions.
  double Bound(const Instruction* x);

 private:
  Instruction* Fresh(const Shape& shape);
  Instruction* Resized(Instruction* x, DimSpan dims);
  double DeriveBound(const Instruction& x);

  Random& random_;
  const Palette& palette_;
  Builder builder_;
  int depth_ = 0;
  std::vector<Instruction*> values_;
  absl::flat_hash_map<const Instruction*, double> bounds_;
};

}  // namespace hlojit::fuzz
